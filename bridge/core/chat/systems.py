"""The chat systems, which keep the conversation and the visitor's choices, and draw bubbles."""

from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.chat.bubbles import Bubbles
from worldbridge.core.chat.choices import Choices
from worldbridge.core.chat.conversation import Conversation
from worldbridge.core.context import Context
from worldbridge.core.schedule import Phase
from worldbridge.scene_sync.source.messages import Chat


def install(context: Context) -> None:
    choices = context.provide(Choices())
    conversation = context.provide(Conversation(context.frame, choices))
    bubbles = Bubbles(conversation, context.get(PeerAvatars), context.immediate)
    context.schedule.subscribe(Chat, conversation.hear)
    context.schedule.add(Phase.INPUT, choices.emit_changes)
    context.schedule.add(Phase.LATE, bubbles.draw)
