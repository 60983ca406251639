"""What scripts hear of the visitor, and do to them."""

import json
import math

import pytest
from pytest import approx

from tests.scene_sync.overte.scripting.harness import on_preload
from tests.scene_sync.overte.scripting.visiting import after, area, on
from worldbridge.app.lockstep import run_scripts
from worldbridge.base import maths
from worldbridge.base.humanoid import INDEX, REST_POSITIONS
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.source.peer_poses import PeerPose

ANNOUNCING = on(enterEntity="print('in')", leaveEntity="print('out')")
AHEAD, ASIDE = Pose((0, 1, 0)), Pose((0, 1, 0), maths.from_yaw_pitch(1.5))
SEAT = """(function () {
    let before;
    this.mousePressOnEntity = () => {
        before = [MyAvatar.position, MyAvatar.orientation];
        MyAvatar.beginSit({x: 0, y: 0.6, z: -4}, Quat.fromPitchYawRollDegrees(0, 90, 0));
    };
    Controller.actionEvent.connect((action, value) => {
        if (action !== Controller.findAction("TranslateY") || value < 0.5) return;
        MyAvatar.endSit(...before);
        print("up");
    });
})"""


def test_the_hips_enter_on_arrival_by_walking_and_after_a_teleport(visit):
    under_the_hips = area(on(enterEntity="print('low')"), at=(0, 0.4, 0), size=(1, 0.8, 1))
    world = visit(area(ANNOUNCING, at=(0, 1, 0)), under_the_hips, after(3, "location = '/0,0,0'"))
    assert world.printed == ["in"]
    assert world.play(walk=(0, 1.7, -3)).printed == ["in", "out"]
    assert world.run(3).printed == ["in", "out", "in"]
    assert world.teleports == [approx((0, 1.7, 0))] and not world.warnings


def test_each_kind_of_entity_has_overtes_shape(visit):
    kinds = {
        "box": {},
        "ball": {"type": "Sphere"},
        "pillar": {"type": "Zone", "shapeType": "cylinder-y"},
        "tunnel": {"type": "Zone", "shapeType": "cylinder-z"},
        "shapeless": {"type": "Model"},
        "hull": {"type": "Model", "shapeType": "simple-hull"},
        "turned": {"rotation": list(maths.from_yaw_pitch(math.pi / 4))},
        "offset": {"registrationPoint": [1, 0.5, 0.5]},
    }
    world = visit(*(area(on(enterEntity=f"print('{k}')"), **v) for k, v in kinds.items()))
    assert world.play(move=(0.9, 1.7, -3.1)).printed == ["box", "tunnel", "hull"]


def test_signals_tell_of_other_entities(visit):
    listener = on_preload("""for (const name of ["enterEntity", "mousePressOnEntity"])
        Entities[name].connect((id) => print(name, Entities.getEntityProperties(id).name));""")
    world = visit(listener, area("", type="Zone")).play(move=(0, 1.7, -4)).play(click="floor")
    assert world.printed == ["enterEntity area", "mousePressOnEntity floor"]


@pytest.mark.parametrize("number", [0, 2])
def test_a_pointer_hovers_presses_and_releases_through_what_ignores_picks(visit, number):
    names = ["hoverEnterEntity", "mousePressOnEntity", "clickReleaseOnEntity", "hoverLeaveEntity"]
    tell = "print(event.type, event.id, event.isPrimaryButton, event.pos3D.z.toFixed(1))"
    glass = area("", at=(0, 1, -2), size=(1, 1, 0.1), ignorePickIntersection=True)
    world = visit(area(on(**dict.fromkeys(names, tell))), glass)
    for aim, down in ((AHEAD, False), (AHEAD, True), (AHEAD, False), (ASIDE, False)):
        held = {"right": Hand(aim, trigger=down)} if number else {"pointer": aim, "click": down}
        assert bool(world.run(1 / 60, **held).shown.haptics) == (
            bool(number) and (down or not world.printed)
        )
        world.run(0.1, **held)
    kinds = ("Move", "false"), ("Press", "true"), ("Release", "true"), ("Move", "false")
    assert world.printed == [f"{kind} {number} {primary} -3.0" for kind, primary in kinds]


def test_a_lift_carries_the_visitor_in_a_blink_and_keeps_their_heading(visit):
    rise = "MyAvatar.position = Vec3.sum(MyAvatar.position, [0, 10, 0]); print(MyAvatar.position.y)"
    landing = {"position": [0, 9.5, 0], "dimensions": [20, 1, 20]}
    world = visit(area(on(enterEntity=rise)), landing)
    world.run(0.1, turn=1).play(move=(0, 1.7, -2.9))
    heading = world.visitor.heading
    while not world.run(1 / 60, move=(0, 0, 1)).teleports:
        assert world.simulation.time < 2
    assert world.shown.fade == 1 and world.visitor.heading == approx(heading)
    assert world.run(1).feet[1] == approx(10) and float(*world.printed) == approx(11)


def test_two_lifts_that_end_inside_each_other_carry_the_visitor_once(visit):
    lift = on(enterEntity="MyAvatar.position = Vec3.sum(MyAvatar.position, [WAY, 0, 0])")
    world = visit(area(lift.replace("WAY", "9")), area(lift.replace("WAY", "-9"), at=(9, 1, -4)))
    assert world.play(move=(0, 1.7, -4)).run(1).teleports == [approx((9, 1.7, -4))]


def test_small_steps_are_a_ride_with_no_blink_and_lose_no_distance(visit):
    step = "if (n++ < 30) MyAvatar.position = Vec3.sum(MyAvatar.position, [0.1, 0, 0])"
    world = visit(on_preload(f"let n = 0; Script.update.connect(() => {{ {step} }})"))
    assert max(world.run(1 / 60).shown.fade for _ in range(70)) == 0
    assert world.feet == approx((3, 0, 0), abs=1e-3)


def test_a_throw_follows_the_scripts_gravity_and_ends_on_landing(visit):
    world = visit(on_preload("MyAvatar.setGravity(-4); MyAvatar.velocity = {x: 2, y: 4, z: 0}"))
    assert world.run(1).feet == approx((2, 2, 0), abs=0.1)
    assert world.run(2).feet == approx((4, 0, 0), abs=0.15)


def test_a_script_turns_the_visitor_but_never_tilts_them(visit):
    go = "MyAvatar.goToLocation([5, 1, 5], true, Quat.fromPitchYawRollDegrees(30, 0, 0));"
    turn = "MyAvatar.orientation = Quat.fromPitchYawRollDegrees(0, 90, 0)"
    world = visit(on_preload(go), after(0.5, turn))
    assert world.run(0.2).simulation.eyes == Pose(approx((5, 1.7, 5)), approx((0, 0, 0, 1)))
    assert world.run(0.5).visitor.heading == approx(math.pi / 2)


def test_a_seat_lowers_the_view_and_bends_the_figure_until_the_visitor_moves(visit):
    world = visit(area(SEAT)).play(click="area")
    world.simulation.figure.share(True, "")
    world.run(0.5, watched=True)
    assert world.simulation.eyes.position == approx((0, 1.3, -4))
    figure = world.simulation.figure.body.figure
    hips = (REST_POSITIONS[INDEX["Hips"], 1] + figure.hips[1]) * figure.scale
    assert figure.root.position[1] + hips == approx(0.6, abs=0.1)
    assert maths.yaw_pitch(figure.root.rotation)[0] == approx(math.pi / 2)
    world.run(1 / 60, move=(0, 0, 1)).run(1.2)
    assert world.printed == ["up"] and world.feet == approx((0, 0, 0), abs=0.1)
    assert world.play(click="area").visitor.seat


def test_no_script_can_keep_the_visitor_seated(visit):
    hold = "Script.update.connect(() => MyAvatar.beginSit([0, 0.6, -4], Quat.IDENTITY))"
    world = visit(on_preload(hold))
    assert world.run(0.2).visitor.seat
    assert world.run(1, move=(1, 0, 0)).feet == approx((3, 0, 0), abs=0.2)


def test_the_visitor_arrives_on_a_floor_that_a_script_adds(visit):
    floor = '{type: "Box", position: [0, 0.25, 0], dimensions: [4, 0.5, 4]}'
    assert visit(on_preload(f"Entities.addEntity({floor})")).feet[1] == approx(0.5)


def test_scripts_see_the_camera_the_headset_and_other_people(visit):
    seen = """[Camera.position.y, MyAvatar.position.y, AvatarList.getAvatarIdentifiers().length,
        AvatarManager.getAvatarsInRange([9, 1, 0], 2).map((id) => AvatarManager.getAvatar(id))]"""
    tell = f"HMD.displayModeChanged.connect((on) => print(JSON.stringify([on, ...{seen}])))"
    world = visit(on_preload(tell))
    world.source.session.show_peers((Peer("a", "Ann"),))
    world.source.session.peer_poses.move("a", PeerPose(root=Pose((8, 1, 0))))
    world.run(1.2, in_headset=True)
    *numbers, (ann,) = json.loads(*world.printed)
    assert numbers == [True, approx(1.7), approx(1), 2]
    assert (ann["displayName"], ann["position"]["x"]) == ("Ann", 8)


def test_idle_ticks_are_skipped_and_a_late_event_has_its_own_time(visit):
    script = on(preload="this.began = Date.now()", enterEntity="print(Date.now() - this.began)")
    world = visit(area(script)).run(5.5).play(move=(0, 1.7, -4))
    assert world.exchanges < 12 and int(*world.printed) == approx(5500, abs=40)


def test_scripts_that_throw_or_cannot_be_loaded_count_as_failed(visit):
    status = visit("({})", "({})", "(function () { syntax error })", "missing.js").scripts.status
    assert (status.running, status.failed) == (2, 2)


def test_by_the_time_of_a_picture_what_scripts_move_has_drifted_and_left_a_trail(visit):
    code = """let x = 0;
        const comet = Entities.addEntity({type: "ParticleEffect", emitterShouldTrail: true});
        Script.update.connect((dt) => Entities.editEntity(comet, {position: [x += dt, 0, 0]}));"""
    raft = 'Entities.addEntity({type: "Box", name: "raft", velocity: [1, 0, 0], damping: 0})'
    world = visit(on_preload(code), after(1, raft))
    run_scripts(world, 2, pictured=2)
    world.simulation.show_at(2)
    spans = world.scene.emissions.spans[1:]
    assert len(spans) > 4 and spans["poses"][:, 0, 0, 3] == approx(spans["began"], abs=0.15)
    slot = world.scene.values["name"].tolist().index("raft")
    assert world.scene.position(slot) == approx((1, 0, 0), abs=0.15)
