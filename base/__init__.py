"""What every other part uses: errors, maths, child processes, and a frame's input.

It imports nothing else of ours, and knows nothing of worlds or assets.
"""
