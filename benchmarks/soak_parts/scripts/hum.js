// Plays a tone for as long as it runs.
(function () {
    this.preload = function () {
        Audio.playSound(SoundCache.getSound("atp:/tone.wav"), { loop: true, volume: 0.2 });
    };
});
