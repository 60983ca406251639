import os

import pytest

from worldbridge.xr.desktop.window_system import window_platform
from worldbridge.xr.gpus import choose_gpu, list_gpus, use_gpu

INTEL = "0000:00:02.0", "i915", {"vendor": "0x8086", "boot_vga": 1}
ARC = "0000:03:00.0", "xe", {"vendor": "0x8086", "boot_vga": 0}
NVIDIA = "0000:01:00.0", "nvidia", {"vendor": "0x10de"}
NOUVEAU = "0000:01:00.0", "nouveau", {"vendor": "0x10de"}
AMD = {"vendor": "0x1002", "mem_info_vram_total": 8 << 30}
APU = "0000:c5:00.0", "amdgpu", AMD | {"boot_vga": 1, "mem_info_vram_vendor": "unknown"}
RADEON = "0000:0a:00.0", "amdgpu", AMD | {"mem_info_vram_vendor": "samsung"}
OLD_RADEON = "0000:0a:00.0", "amdgpu", AMD
OFFLOAD = {"__NV_PRIME_RENDER_OFFLOAD": "1", "__GLX_VENDOR_LIBRARY_NAME": "nvidia"}


def machine(folder, *cards):
    """The part of sysfs that tells of these cards."""
    for number, (address, driver, files) in enumerate(cards, 128):
        device, node = folder / "devices" / address, folder / f"drm/renderD{number}"
        device.mkdir(parents=True)
        node.mkdir(parents=True)
        (node / "device").symlink_to(device)
        (device / "driver").symlink_to(folder / "bus/pci/drivers" / driver)
        (device / "subsystem").symlink_to(folder / "bus/pci")
        for name, value in files.items():
            (device / name).write_text(f"{value}\n")
    return folder / "drm"


@pytest.mark.parametrize(
    ("cards", "setting", "variables"),
    [
        ([], "auto", {}),
        ([NVIDIA], "auto", {}),
        ([INTEL, NVIDIA], "auto", OFFLOAD),
        ([APU, NVIDIA], "auto", OFFLOAD),
        ([INTEL, NOUVEAU], "auto", {"DRI_PRIME": "pci-0000_01_00_0"}),
        ([INTEL, ARC], "auto", {"DRI_PRIME": "pci-0000_03_00_0"}),
        ([APU, RADEON], "auto", {"DRI_PRIME": "pci-0000_0a_00_0"}),
        ([INTEL, OLD_RADEON], "auto", {"DRI_PRIME": "pci-0000_0a_00_0"}),
        ([INTEL, NVIDIA], "Intel", {"DRI_PRIME": "pci-0000_00_02_0"}),
        ([APU, RADEON], "c5:00.0", {"DRI_PRIME": "pci-0000_c5_00_0"}),
        ([INTEL, NVIDIA], "system", {}),
    ],
)
def test_drivers_are_told_of_the_discrete_gpu_or_the_named_one(
    tmp_path, monkeypatch, cards, setting, variables
):
    for name in ("LIBGL_ALWAYS_SOFTWARE", "DRI_PRIME", *OFFLOAD):
        monkeypatch.setenv(name, "")
    before = set(os.environ.items())
    use_gpu(setting, machine(tmp_path, *cards))
    assert dict(set(os.environ.items()) - before) == variables


def test_the_users_variable_decides_and_a_wrong_setting_lists_the_gpus(tmp_path):
    gpus = list_gpus(machine(tmp_path, INTEL, NVIDIA))
    assert choose_gpu(gpus, "auto", {"DRI_PRIME": "0"}).gpu is None
    choice = choose_gpu(gpus, "amd", {})
    assert (choice.gpu.node, choice.mistaken) == ("/dev/dri/renderD129", True)
    assert "nvidia at 0000:01:00.0 (discrete" in choice.reason


def test_x11_is_preferred_whatever_the_session_is_called():
    wayland = {"XDG_SESSION_TYPE": "wayland", "WAYLAND_DISPLAY": "wayland-0"}
    environments = wayland | {"DISPLAY": ":0"}, wayland | {"DISPLAY": ""}, {}
    assert list(map(window_platform, environments)) == ["x11", "wayland", None]
