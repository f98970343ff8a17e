"""No shape of program has its code or its data compiled many times over."""

import pytest

from harness import image_size, shapes
from harness.program import Program


def program_of(tmp_path, language, sources, llvm=22):
    return Program(tmp_path / "sources", language.recipe(llvm).with_flags("-O3"), sources)


def assert_hardly_larger(link, expected):
    ours, stocks = (image_size.of_program(each.output)[0] for each in [link, expected])
    assert ours <= 1.1 * stocks


# Stock 22 copies functions into its own partitions, so 19 is the stricter.
@pytest.mark.parametrize("language, generate, size, llvm", [
    (shapes.HIP, shapes.call_tree, 31, 19), (shapes.CUDA, shapes.call_chain, 100, 22),
], ids=["call-tree", "call-chain"])
def test_shared_functions_are_not_copied_without_bound(
        ours, stock, tmp_path, language, generate, size, llvm):
    program = program_of(tmp_path, language, generate(language, size, {}), llvm)
    link = ours.link(program)
    assert link.units["compiled"] <= 2
    assert_hardly_larger(link, stock.link(program))


def test_function_with_many_callers_is_not_inlined_as_if_it_had_one(ours, tmp_path):
    graph = shapes.CallGraph("leaves", 1, kernels=2, steps=150)
    sources = graph.generate(shapes.HIP, {})
    text = sources.pop("part_0.hip")
    # In a file of its own, the compiler has had no say.
    start = text.index("__global__")
    sources |= {"function.hip": text[:start],
                "kernels.hip": f'#include "{shapes.HEADER}"\n{text[start:]}'}
    link = ours.link(program_of(tmp_path, shapes.HIP, sources), SPLIT="max")
    assert link.units["compiled"] == 2
    assert link.bytes.count(b"_Z10function_0Pff") > 0
    assert b"offload-linkd" not in link.bytes


def test_large_constant_is_compiled_and_stored_once(ours, stock, tmp_path):
    def sources(gains):
        return shapes.shared_table(shapes.HIP, 8, gains, table_bytes=2_000_000)

    program = program_of(tmp_path, shapes.HIP, sources({}))
    assert_hardly_larger(ours.link(program, SPLIT="max"), stock.link(program))
    before = ours.daemon.status()["cache"]["bytes"]
    program.update(sources({3: 7}))
    assert ours.link(program, SPLIT="max").units["compiled"] == 1
    # The edited module's slices have the table once, and so has the new image.
    assert ours.daemon.status()["cache"]["bytes"] - before < 2 * 2_000_000


def test_tiny_files_share_units_and_jobs(ours, tmp_path):
    program = program_of(tmp_path, shapes.HIP, shapes.tiny_files(shapes.HIP, 40, {}))
    link = ours.link(program, "-Wl,--wrapper-time-trace=trace.json")
    assert link.units["compiled"] <= 4
    trace = (link.output.parent / "trace.json").read_text()
    assert (trace.count('"Summarise"'), trace.count('"Slice"')) == (3, 3)
    program.update(shapes.tiny_files(shapes.HIP, 40, {17: 3}))
    assert ours.link(program).units["compiled"] == 1


def test_damaged_module_in_a_batch_is_named(ours, pack, tmp_path):
    objects = [pack.code(f"part{n}", f"int f{n}(void) {{ return {n}; }}") for n in range(17)]
    damaged = tmp_path / "damaged.bc"
    damaged.write_bytes(objects[0].read_bytes()[:400])
    link = ours.call_lld(pack.llvm, *objects, damaged, check=False)
    assert link.returncode and "damaged.bc" in link.stderr
