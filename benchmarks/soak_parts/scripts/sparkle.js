// Replaces its one spark five times a second, and moves it in every update.
(function () {
    this.preload = function () {
        let spark = null;
        let angle = 0;
        Script.setInterval(function () {
            if (spark) Entities.deleteEntity(spark);
            const color = { red: Math.floor(255 * Math.random()), green: 128, blue: 0 };
            spark = Entities.addEntity({ type: "Box", name: "spark", color: color }, "local");
        }, 200);
        Script.update.connect(function (seconds) {
            angle += seconds;
            const position = { x: Math.sin(angle), y: 3 + Math.cos(angle), z: -5 };
            if (spark) Entities.editEntity(spark, { position: position });
        });
    };
});
