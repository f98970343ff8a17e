"""The statements of which a random program's one-thread kernels are made. They use what the files
of random_text define.

In a statement, $p is any file's number and $later a later file's function, so nothing recurses.
$node is any function of the call graph.
"""

from .random_text import FILES

PLAIN_STATEMENTS = [
    "x += state++;", "x += step(x);", "x += pure(x);", "*handle += $n; x += state;",
    "bump(&state); x += state;", "x += seldom_written;", "x += seldom_written += $n;",
    "bump(&seldom_written); x += seldom_written;", "x += large[x & 3];", "x += ++large[x & 1];",
    "x += global_$p;", "global_$p += x;", "x += hidden_$p;", "x += hidden_$p ^= x;",
    "x += constants_$p[x & 3];", "x += digits[x & 3];", 'x += "text $n"[x & 7];',
    "x += leaf_$p(x);", "x += $later(x);", "x += hook(x);", "x += knob++;", "x += knob;",
    "x += tally<$p>(x);", "x += ticket(x);", "x += primes()[x & 3];", "x += parity(x);",
]
# Each address has its own slot, in which the next kernel to take it should find it.
DATA_ADDRESS_STATEMENTS = [
    f"x += keep({address}, {slot});" for slot, address in enumerate(
        ["digits", "constants_0", "primes()", "&seldom_written", "&hidden_0", "text()"])]
FEATURE_STATEMENTS = {
    "aliases": ["x += alias_$p(x);"],
    "buffered_printf": ["x += reporters[0](x);"],
    "call_graph": ["x += node_0(x);", "x += $node(x);", "x += node_0(x) + $node(x);"],
    "constructors": ["x += trace;"],
    "dispatcher": [
        "x += dispatch(x);", "x += handlers[2 * $p + (x & 1)](x);", "x += helpers[$p](x);",
        "x += handle_$p(x); x += handlers[2 * $p] == handle_$p;",
        "x += help_$p(x); x += helpers[$p](x); x += helpers[$p] == help_$p;",
        "handlers[2 * $p] = x & 1 ? handle_$p : pure; x += dispatch(x);"],
    "function_pointers": [
        "if (callback) x += callback(x);", "x += table_$p[x & 1](x);",
        "callback = table_$p[x & 1];",
        "if (shape) x += shape->area(x); x += shape == scaled(); shape = scaled();",
        *(f"x += keep((const void *){function}, {slot}); callback = {function};"
          for slot, function in enumerate(["step", "pure", "leaf_0", "hook"], start=8)),
        # As a bare argument, clang 19's OpenMPOpt gives an inline function an address per file.
        *(f"x += keep((const char *){function} + 1, {slot}); callback = {function};"
          for slot, function in enumerate(["ticket", "tally<0>"], start=12))],
    "hungry_callees": ["x += many_registers_$p(x);", "x += large_frame_$p(x);"],
    "incomplete_types": [
        "x += surface->hit({x, {1, $n}});", "x += stir(&opaque, x);",
        "list_$p[x & 7] += x; x += fold_list_$p();", "x += steps_$p[x & 7] + steps_$p[7];"],
    "large_table": ["x += big_table[x % sizeof big_table];",
                    "x += own_table[x % sizeof own_table];",
                    "x += big_table[$n] + own_table[x & 63];"],
    "late_constants": ["x += limit_$p;"],
    "libcall": ["__atomic_fetch_add(wide_at, x, __ATOMIC_RELAXED); x += *wide_at;"],
    "library_callback": ["fill_tile(x); x += library_read(x);"],
    "library_override": ["x += hook(x);"],
    "long_chains": ["x += chain_1(x);", "x += chain_1(chain_2(x)); x += chain_2(x) + state++;",
                    "x += chain_0(x) + state++;"],
    "parallel_loops": [
        "x += spread_$p(x);", "x += spread_$p(x) + state++;",
        "{ unsigned mine = x + state++;\n#pragma omp parallel for\n"
        "for (unsigned at = 0; at < 100; at++) cells[at] = pure(mine + at);\n"
        "x += cells[3] + cells[99]; }",
        "{ unsigned sum = step(x), mine = x;\n#pragma omp parallel for reduction(+ : sum)\n"
        "for (unsigned at = 0; at < 100; at++) sum += parity(mine + at);\nx += sum; }"],
    "parallel_regions": [
        "{\n#pragma omp parallel num_threads(1)\nx += step(x); }",
        *(f"{{ Function f = {function};\n#pragma omp parallel firstprivate(f) num_threads(1)\n"
          f"x += keep((const void *)f, {slot}); }}"
          for slot, function in [(9, "pure"), (12, "ticket")])],
    "printed_addresses": ["print_address();"],
    "profile": ["x += parity(x) + ticket(x);"],
    "read_only_views": ["x += keep(&level_$next, 6); x += exchange_level_$next(x);"],
    "sections": ["x += fold_entries();"],
    "sequential_helpers": [
        sequential + " { unsigned mine = x;\n#pragma omp parallel for firstprivate(mine)\n"
        "for (unsigned at = 0; at < 200; at++) outputs[at] = mine + at;\nx += outputs[199]; }"
        for sequential in [
            "put_$p(&global_$p, x, false); x += global_$p;", "x += through_local_$p(x);",
            "x += descend_$p(x & 3);",
            "put_$p(&records[2].words[1], x, false); "
            "records[0] = records[1]; records[1] = records[2]; records[2].words[0] = x; "
            "x += records[0].words[0];"]],
    "shared_memory": ["x += exchange_$p(x);"],
    "shared_through_pointers": [
        "board[x % TILE_WORDS] = x * 7; x += board_reader(x);",
        "board_writer(x); x += board[x % TILE_WORDS] + board[TILE_WORDS - 1];",
        "board_writer(x); x += board_reader(x);", "write_board(x); x += board_reader(x);"],
    "virtual_calls": [
        f"make_part_$p(x); if (Part *part = parts[($p + 1) % {FILES}]) x += part->work(x);",
        "if (parts[$p]) x += parts[$p]->work(x); else make_part_$p(x);",
        f"if (Part *part = parts[x / 3 % {FILES}]) x += part->work_twice(x); make_part_$p(x);"],
}
# For a program with both features. An alias has its function's address, and so its slot.
PAIRED_STATEMENTS = {
    ("aliases", "function_pointers"): "x += keep((const void *)alias_0, 10); callback = alias_0;",
    ("call_graph", "function_pointers"): "if (callback) x += callback(x); callback = $node;",
    ("hungry_callees", "function_pointers"): "callback = many_registers_$p; x += table_$p[0](x);",
    ("shared_memory", "function_pointers"): "if (callback) x += callback(x); "
                                            "callback = exchange_$p;",
}
# What a kernel does before all others, in a program with one of these features.
FIRST_STATEMENTS = {"resolved_calls": "install_0(), install_1(), install_2();"}
# What the program's last kernel adds, so that these take effect whatever the edits have left.
LAST_STATEMENTS = {
    "dispatcher": "x += dispatch(x);",
    "late_constants": "x += limit_0 + 3 * limit_1 + 5 * limit_2;",
    "libcall": FEATURE_STATEMENTS["libcall"][0],
    "library_override": "x += library_version();",
    "member_constructors": "x += member_1(x);",
    "profile": "x += fold_profile();",
    "read_only_views": "x += level_0 + 3 * level_1 + 5 * level_2;",
    "sections": "x += fold_entries();",
    "virtual_calls": "for (Part *part : parts) if (part) x += part->work_twice(x);",
}
