"""Makes an avatar of a model that a loader has read with its skeleton."""

from dataclasses import replace

from msgspec import structs

from worldbridge.base.humanoid import HALF_TURN
from worldbridge.base.vectors import ZERO
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.avatar.names import standard_names
from worldbridge.cache.formats.avatar.palette import with_least_palette
from worldbridge.cache.formats.avatar.skeletons import transformed
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.image import load_texture
from worldbridge.cache.types.material import MAP_FIELDS, WITHOUT_MAP, Material, texture_uses
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.skeleton import Skeleton


def prepare(model: Model, context: LoadContext) -> Model:
    """Returns the avatar. It keeps its own colours, and loses any lights."""
    context.limits.check("avatar_triangles", model.triangles, "the avatar has {} triangles")
    context.limits.check("avatar_parts", len(model.parts), "the avatar has {} parts")
    model = _with_images(model, context)
    if skeleton := model.skeleton:
        skeleton = _named(skeleton, {model.node_names[node] for node in model.parts["node"]})
        model = replace(model, skeleton=skeleton)
        if _faces_backwards(skeleton):
            model = transformed(model, ZERO, HALF_TURN, 1.0)
        model = with_least_palette(model, model.skeleton or skeleton)
        rows = len((model.skeleton or skeleton).binds)
        context.limits.check("avatar_joints", rows, "the avatar's meshes follow {} joints in all")
    materials = tuple(structs.replace(material, tinted=False) for material in model.materials)
    warnings = tuple(context.warnings)
    return replace(model, materials=materials, clips=(), lights=None, warnings=warnings)


def _named(skeleton: Skeleton, mesh_names: set[str]) -> Skeleton:
    """Gives joints their standard names. A mesh may be called "Head" too, so bones choose first."""
    names, parents = skeleton.names, set(skeleton.parents.tolist())
    moving = set(skeleton.row_joints.tolist())
    bones = [
        joint for joint, name in enumerate(names) if joint in parents or name not in mesh_names
    ]
    order = [*bones, *sorted(moving.difference(bones))]
    return replace(skeleton, standard=tuple(standard_names(names, skeleton.standard, order)))


def _faces_backwards(skeleton: Skeleton) -> bool:
    for limb in ("UpLeg", "Arm", "Hand", "Eye"):
        left, right = (skeleton.find(side + limb) for side in ("Left", "Right"))
        if min(left, right) >= 0:
            return bool(skeleton.positions[left, 0] < skeleton.positions[right, 0])
    return False


def _with_images(model: Model, context: LoadContext) -> Model:
    """Takes in the model's separate images, so that they count towards its limit."""
    uses = (use for material in model.materials for use in texture_uses(material))
    refs = dict.fromkeys(use.source for use in uses if isinstance(use.source, AssetRef))
    textures, numbers = list(model.textures), {}
    for ref, url in _found(list(refs), context).items():
        try:
            textures.append(load_texture(*context.read(url), ref, context))
        except AssetError as error:
            context.warn(str(error))
            continue
        numbers[ref] = len(textures) - 1
        context.check_avatar_textures(textures)
    materials = tuple(_renumbered(material, numbers) for material in model.materials)
    return replace(model, materials=materials, textures=tuple(textures))


def _found(refs: list[AssetRef], context: LoadContext) -> dict[AssetRef, str]:
    """Returns where each image is. All are looked for together, in one place after another."""
    places = {ref: [ref.url, *ref.alternatives] for ref in refs}
    while True:
        context.need(urls[0] for urls in places.values())
        missed = [urls for urls in places.values() if len(urls) > 1 and context.lacks(urls[0])]
        if not missed:
            return {ref: urls[0] for ref, urls in places.items()}
        for urls in missed:
            del urls[0]


def _renumbered(material: Material, numbers: dict[AssetRef, int]) -> Material:
    changes: dict[str, object] = {}
    for name in MAP_FIELDS:
        if (use := getattr(material, name)) and isinstance(use.source, AssetRef):
            number = numbers.get(use.source)
            if number is None:
                changes |= {name: None, **WITHOUT_MAP.get(name, {})}
            else:
                changes[name] = structs.replace(use, source=number)
    return structs.replace(material, **changes)
