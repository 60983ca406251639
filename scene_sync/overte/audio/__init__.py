"""The audio mixer, which takes our voice and sends back one stereo mix, placed for our head."""
