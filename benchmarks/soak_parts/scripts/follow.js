// Keeps a box a metre above the leader. Each move goes round by the messages mixer.
(function () {
    this.preload = function () {
        const follower = Entities.addEntity({ type: "Box", name: "follower" }, "local");
        Messages.subscribe("leader");
        Messages.messageReceived.connect(function (channel, text) {
            Entities.editEntity(follower, { position: Vec3.sum(JSON.parse(text), Vec3.UP) });
        });
        Script.setInterval(function () {
            for (const leader of Entities.findEntitiesByName("leader", Vec3.ZERO, 100)) {
                const place = Entities.getEntityProperties(leader, "position").position;
                Messages.sendMessage("leader", JSON.stringify(place));
            }
        }, 250);
    };
});
