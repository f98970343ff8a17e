"""The device linker's words, and the link flags of real projects, through both front doors."""

import pytest

from harness import toolchain
from support import images
from support.libraries import ANSWER_CALLER, archive, compile_answer_for_amdgpu
from support.packer import NEVER_INLINE

pytestmark = pytest.mark.alternating

both_doors = pytest.mark.parametrize("new_driver", [False, True], ids=["lld", "wrapper"])


def for_linker(*words):
    return [part for word in words for part in ["-Xoffload-linker", word]]


@pytest.fixture
def hip(build, llvm, new_driver):
    return build.for_target(f"hip-gfx90a-{llvm}", new_driver=new_driver)


@both_doors
@pytest.mark.parametrize("words", [["--lto-partitions=2"], ["--threads=1"], ["--threads", "1"],
                                   ["--thinlto-cache-dir=lto-cache"]], ids=" ".join)
def test_word_about_the_linkers_own_work_changes_no_kernel(ours, hip, words):
    plain, link = ours.link(hip), ours.link(hip, *for_linker(*words))
    assert images.amdgpu_code(link.output) == images.amdgpu_code(plain.output)


@both_doors
@pytest.mark.parametrize("words", [[f"-mllvm={NEVER_INLINE}"], ["-mllvm", NEVER_INLINE],
                                   ["--lto-newpm-passes=lto<O0>"]], ids=" ".join)
def test_word_steers_optimisation(ours, hip, words):
    assert not images.amdgpu_makes_calls(ours.link(hip).output)
    assert images.amdgpu_makes_calls(ours.link(hip, *for_linker(*words)).output)


@both_doors
@pytest.mark.parametrize("words", [["-z", "now"], ["-znow"]], ids=" ".join)
def test_z_keyword_reaches_the_link_of_the_image(ours, hip, words):
    plain, link = (images.readelf(images.only_image(ours.link(hip, *for_linker(*each)).output),
                                  "--dynamic") for each in [[], words])
    assert "BIND_NOW" in link and "BIND_NOW" not in plain


@both_doors
def test_map_is_written_on_a_hit_too(ours, hip):
    # This link's result has no map, so it must not answer the others.
    ours.link(hip)
    maps = [ours.link(hip, *for_linker("-Map=device.map")).output.with_name("device.map")
            for _ in range(2)]
    assert "reverse(int*)" in maps[0].read_text() == maps[1].read_text()


@both_doors
def test_whole_archive_takes_every_member(build, ours, pack, llvm, new_driver, tmp_path):
    program = build.for_target(f"hip-gfx90a-{llvm}", ANSWER_CALLER, new_driver=new_driver)
    library = archive(tmp_path / "libdevice.a", [
        compile_answer_for_amdgpu(llvm, tmp_path / "answer.o", 1, "-flto"),
        pack.code("spare", "KERNEL void spare(void) {}")])
    for option, has_spare in [("--whole-archive", True), ("--no-whole-archive", False)]:
        link = ours.link(program, *for_linker(option, library))
        assert ("spare" in images.kernel_names(link.output)["gfx90a"]) == has_spare


# What each project's build passes when it links for AMD GPUs, less the options that only ROCm's
# clang has. Those that give their code generation flags to both steps have them here too.
HIP_PROJECTS = {
    "RCCL": ("-fvisibility=hidden -fPIC -O3",
             "-Xoffload-linker -mllvm=-amdgpu-kernarg-preload-count=16 --offload-compress -shared"),
    "RCCL-debug": ("-fvisibility=hidden -O1 -g",
                   "-Xoffload-linker --lto-O0 -Xoffload-linker --lto-CGO0 -ftime-trace "
                   "-Rpass-analysis=kernel-resource-usage"),
    "rocSHMEM": ("-fPIC -O3", ""),
    "AMReX": ("-O3 -gline-tables-only -munsafe-fp-atomics -pthread "
              "-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false",
              "-Xoffload-linker --whole-archive"),
    "Kokkos": ("-O3 -DNDEBUG", ""),
    "RAJA": ("-O2 -fPIC", ""),
    "CMSSW": ("-O3 -fPIC --no-offload-arch=gfx90a --offload-arch=gfx90a:sramecc+ "
              "--offload-arch=gfx942:sramecc+ --offload-arch=gfx1100 --offload-arch=gfx1102",
              "-shared"),
    "Composable-Kernel": ("-O3 -fno-offload-uniform-block -mllvm -enable-post-misched=0 "
                          "-mllvm --lsr-drop-solution=1 -mllvm -amdgpu-early-inline-all=true "
                          "-mllvm -amdgpu-function-calls=false", ""),
    "PyTorch": ("-O3 -fPIC --offload-compress", "-shared"),
}
OPENMP_PROJECTS = {
    "QMCPACK": ("-O3 -ffast-math -fopenmp-assume-no-thread-state "
                "-fopenmp-assume-no-nested-parallelism", ""),
    "MFC": ("-O3", "-Xoffload-linker -mllvm -Xoffload-linker -attributor-max-iterations=64"),
}


def kernels_by_image(link, tmp_path):
    found = []
    for image in images.amdgpu_images(link.bytes):
        (tmp_path / "image").write_bytes(image)
        found.append(sorted(images.kernels(tmp_path / "image")))
    return found


def link_in_units(ours, program, *flags):
    """Links with the default SPLIT. So small a program may be one unit, but is not kept whole."""
    link = ours.link(program, *flags)
    images_made = ours.daemon.explanation()["images"]
    assert {image["one_module_because"] for image in images_made} == {None}
    return link


@pytest.mark.parametrize("project", HIP_PROJECTS)
def test_flags_of_hip_project(build, ours, stock, llvm, tmp_path, project):
    flags, link_flags = map(str.split, HIP_PROJECTS[project])
    recipe = build.recipe(f"hip-gfx90a-{llvm}", new_driver=False).with_flags(*flags)
    if "-shared" in link_flags:
        recipe = toolchain.bare_hip(llvm, "gfx90a", new_driver=False).with_flags(*flags)
    old = build(recipe.compiling_with("-xhip").linking_with(*link_flags), "kernels")
    new = build(old.recipe.with_flags(*toolchain.NEW_DRIVER), "kernels")

    links = [link_in_units(ours, old), link_in_units(ours, new)]
    assert links[1].links["total"] == 1
    finest = ours.link(old, SPLIT="max")
    assert sum(finest.units.values()) > 1
    assert (kernels_by_image(links[0], tmp_path) == kernels_by_image(finest, tmp_path)
            == kernels_by_image(stock.link(old), tmp_path) != [])
    assert ([len(names) for names in kernels_by_image(links[1], tmp_path)]
            == [len(names) for names in kernels_by_image(links[0], tmp_path)])


@pytest.mark.parametrize("project", OPENMP_PROJECTS)
def test_flags_of_openmp_project(build, ours, stock, project):
    flags, link_flags = map(str.split, OPENMP_PROJECTS[project])
    program = build(build.recipe("openmp-gfx90a-19").with_flags(*flags), "openmp")
    link = link_in_units(ours, program, *link_flags)
    finest = ours.link(program, *link_flags, SPLIT="max")
    assert sum(finest.units.values()) > 1
    # Stock 19 fails on MFC's way of passing -mllvm.
    assert (images.kernel_names(link.output) == images.kernel_names(finest.output)
            == images.kernel_names(stock.link(program).output))
