"""Random programs for OpenMP, CUDA and HIP, and random edits of them.

This is the model, with random_graph and random_routines. random_text, random_statements and
random_group_text have the C++ that it is written in, and random_build compiles it.
"""

import base64
import copy
import random
import re
from dataclasses import dataclass, field
from string import Template
from typing import Iterable

from . import random_graph
from . import random_group_text as group_text
from . import random_statements as serial
from . import random_text as text
from .random_routines import Routines, Share
from .random_targets import FEATURE_ODDS, SEPARATE_FEATURE_ODDS, Target

HEADER = "shared.h"
MAIN = "main.cpp"
LIBCALL = "libcall.cpp"
KERNEL_NAMES = "abcd"
GROUP_KERNEL_ODDS = 0.35


def _fill(template: str, **fields: object) -> str:
    return Template(template).substitute(fields, files=text.FILES)


def _file_numbers(number: int) -> dict[str, int]:
    return {"i": number, "next": (number + 1) % text.FILES, "previous": (number - 1) % text.FILES}


@dataclass
class Kernel:
    body: list[str]
    is_group: bool = False  # Whether many threads run it, and not just one.


@dataclass
class File:
    number: int
    constant: int
    function: list[str] = field(default_factory=list)
    kernels: dict[str, Kernel] = field(default_factory=dict)
    definitions: dict[str, bool] = field(default_factory=dict)  # To whether it is weak.
    routines: Share = field(default_factory=lambda: Share({}, {}))
    host_constant: int = 0
    comment_lines: int = 0

    @property
    def name(self) -> str:
        return f"file_{self.number}.cpp"


class RandomProgram:
    """The seed decides everything, and with `features` left out, the features too."""

    def __init__(self, seed: int, target: Target, features: Iterable[str] | None = None) -> None:
        self.target = target
        self._rng = rng = random.Random(seed)
        separate = random.Random(f"separate {seed}")
        drawn = [name for source, odds in [(rng, FEATURE_ODDS), (separate, SEPARATE_FEATURE_ODDS)]
                 for name in target.features if name in odds and source.random() < odds[name]]
        # An optimised link may run constructors itself, and so ahead of .init_array. Stock does
        # too, so the order that its unoptimised link gives would be no oracle.
        if "init_array" in drawn:
            drawn = [name for name in drawn
                     if not name.endswith("constructors") and name != "late_constants"]
        self.features = frozenset(drawn if features is None else features)
        self.files = [File(number, rng.randrange(10, 100)) for number in range(text.FILES)]
        # Only one file may have each strong definition, so any versions of the files link together.
        self._strong_file = {name: rng.randrange(text.FILES) for name in ["hook", "knob"]}
        # Stock takes every member of a library from nvcc, needed or not.
        if "library_override" in self.features or (
                target.is_nvptx and "library_callback" in self.features):
            del self._strong_file["hook"]
        self.nodes = random_graph.draw(rng) if "call_graph" in self.features else []
        sizes = text.TABLE_BYTES[:-1] if target.language == "cuda" else text.TABLE_BYTES
        self._table_bytes = rng.choice(sizes) if "large_table" in self.features else 1
        self._choose_statements()
        for file in self.files:
            file.function = self._body(file)
            for name in self._possible_definitions():
                if rng.random() < (0.3 if name in ["hook", "knob"] else 0.8):
                    self._define(file, name)
            for name in rng.sample(KERNEL_NAMES, rng.randint(2, 3)):
                file.kernels[name] = self._kernel(file)
        # Every feature starts in two kernels, where the program has two of the kind for it.
        for is_group in [False, True]:
            kernels = [(file, kernel) for file in self.files for kernel in file.kernels.values()
                       if kernel.is_group == is_group]
            for statement in self._feature_statements(is_group):
                for file, kernel in rng.sample(kernels, min(2, len(kernels))):
                    kernel.body.append(self._statement(file, statement))
        self._routines = None
        if "routines" in self.features:
            self._routines = Routines(separate, target, self.features)
            for file in self.files:
                file.routines = self._routines.share(file.number)

        self.order = [name for name in self.sources() if name != HEADER]
        self.archived = {name for name in self.order if name != MAIN and rng.random() < 0.3}
        self.archived.update(self._members())
        self._versions = [[copy.deepcopy(file)] for file in self.files]
        self._seen = {self._identity()}

    def sources(self) -> dict[str, str]:
        libcall = {LIBCALL: text.LIBCALL} if "libcall" in self.features else {}
        texts = {HEADER: self._header_text(), MAIN: self._main_text(), **libcall, **self._members(),
                 **{f"node_{node.number}.cpp": _fill(text.NODE_FILE, node=node.text(node.number))
                    for node in self.nodes if node.file is None},
                 **{file.name: self._file_text(file) for file in self.files}}
        if not self.target.is_nvptx:
            return texts
        # ptxas starts no new row of the line table where only the file changes. If two files had a
        # line's number in common, a link with real values would be no oracle for the rows.
        return {name: f"#line {1000 * place + 1}\n{source}"
                for place, (name, source) in enumerate(texts.items())}

    def objects_and_members(self) -> tuple[list[str], list[str]]:
        """The sources whose objects are linked as they are, and those in an archive after them."""
        return ([name for name in self.order if name not in self.archived],
                [name for name in self.order if name in self.archived])

    def shared_bytes(self) -> dict[str, list[int]]:
        """The shared memory that the kernels of each name are sure to reach, least first."""
        def tiles(file: File, body: list[str]) -> set[str]:
            code = " ".join(body)
            found = set(re.findall(r"(exchange_\d|fill_tile)\(", code))
            # The host can rewrite the table of helpers, so these calls may reach any of them.
            if "shared_memory" in self.features and re.search(r"dispatch\(|helpers\[\d\]\(", code):
                found |= {f"exchange_{number}" for number in range(text.FILES)}
            if "board" in code:
                found.add(f"board_{file.number}")
            callees = (self.files[int(n)] for n in re.findall(r"function_(\d)", code))
            return found.union(*(tiles(callee, callee.function) for callee in callees))

        return {name: sorted(text.TILE_BYTES * len(tiles(file, file.kernels[name].body))
                             for file in self.files if name in file.kernels)
                for name in KERNEL_NAMES}

    def has_known_stack(self) -> dict[str, bool]:
        """By the name of each kernel that calls routines."""
        return self._routines.has_known_stack(self._shares()) if self._routines else {}

    def edit(self) -> str:
        """Changes the program into one that it has never been, and says how."""
        # The last three need no compiler, which costs as much as a link.
        weights = {
            self._change_kernel: 3, self._rewrite_kernels: 2, self._change_function: 1,
            self._change_constants: 1, self._add_kernel: 1, self._remove_kernel: 1,
            self._exchange_kernels: 1, self._toggle_definition: 2, self._change_host_code: 1,
            self._add_lines: 1,
            self._revert: 16, self._reorder_objects: 3, self._toggle_archived: 3}
        if self._routines:
            weights |= {self._change_routine: 8, self._change_caller: 4}
        made = []
        while self._identity() in self._seen:
            [edit] = self._rng.choices(list(weights), list(weights.values()))
            file = self._rng.choice(self.files)
            before = self._identity()
            edit(file)
            if self._identity() != before:
                made.append(f"{edit.__name__.lstrip('_')} {file.name}")
        self._seen.add(self._identity())
        for file, versions in zip(self.files, self._versions):
            if file not in versions:
                versions.append(copy.deepcopy(file))
        return ", ".join(made)

    def _identity(self) -> str:
        return repr((self.files, self.objects_and_members()))

    def _shares(self) -> list[Share]:
        return [file.routines for file in self.files]

    def _change_routine(self, file: File) -> None:
        assert self._routines
        self._routines.change_body(file.routines)

    def _change_caller(self, file: File) -> None:
        assert self._routines
        self._routines.change_caller(file.routines)

    def _change_kernel(self, file: File) -> None:
        kernel = self._rng.choice(list(file.kernels.values()))
        kernel.body[self._rng.randrange(len(kernel.body))] = self._body(file, kernel.is_group)[0]

    def _rewrite_kernels(self, file: File) -> None:
        self._choose_statements()
        file.kernels = {name: self._kernel(file) for name in file.kernels}

    def _change_function(self, file: File) -> None:
        file.function = self._body(file)

    def _change_constants(self, file: File) -> None:
        file.constant = self._rng.randrange(10, 100)

    def _add_kernel(self, file: File) -> None:
        file.kernels[self._rng.choice(KERNEL_NAMES)] = self._kernel(file)

    def _remove_kernel(self, file: File) -> None:
        if len(file.kernels) > 1:
            del file.kernels[self._rng.choice(list(file.kernels))]

    def _exchange_kernels(self, file: File) -> None:
        """Leaves the same names and the same bodies in the program, paired differently."""
        other = self._rng.choice(self.files)
        a, b = self._rng.choice(list(file.kernels)), self._rng.choice(list(other.kernels))
        file.kernels[a], other.kernels[b] = other.kernels[b], file.kernels[a]

    def _toggle_definition(self, file: File) -> None:
        name = self._rng.choice(self._possible_definitions())
        if file.definitions.pop(name, None) is None:
            self._define(file, name)

    def _change_host_code(self, file: File) -> None:
        file.host_constant += 1

    def _add_lines(self, file: File) -> None:
        file.comment_lines = (file.comment_lines + self._rng.randint(1, 60)) % 150

    def _revert(self, file: File) -> None:
        """An earlier version of one file meets the present versions of the others."""
        self.files[file.number] = copy.deepcopy(self._rng.choice(self._versions[file.number]))

    def _reorder_objects(self, _: File) -> None:
        self._rng.shuffle(self.order)

    def _toggle_archived(self, file: File) -> None:
        moves_libcall = LIBCALL in self.order and self._rng.random() < 0.3
        self.archived ^= {LIBCALL if moves_libcall else file.name}

    def _possible_definitions(self) -> list[str]:
        return [name for name, (feature, _) in text.DEFINITIONS.items()
                if feature is None or feature in self.features]

    def _define(self, file: File, name: str) -> None:
        may_be_strong = self._strong_file.get(name) == file.number
        file.definitions[name] = not (may_be_strong and self._rng.random() < 0.6)

    def _feature_statements(self, is_group: bool) -> list[str]:
        of_features = group_text.FEATURE_STATEMENTS if is_group else serial.FEATURE_STATEMENTS
        of_pairs = group_text.PAIRED_STATEMENTS if is_group else serial.PAIRED_STATEMENTS
        return [*(self._rng.choice(statements) for feature, statements in of_features.items()
                  if feature in self.features for _ in range(2 if is_group else 1)),
                *(statement for pair, statement in of_pairs.items()
                  if self.features.issuperset(pair) and self._rng.random() < 0.3)]

    def _choose_statements(self) -> None:
        """A program draws on only a few at a time, so its kernels meet over the same things."""
        self._statements = [*self._rng.sample(serial.PLAIN_STATEMENTS, 7),
                            *self._rng.sample(serial.DATA_ADDRESS_STATEMENTS, 2),
                            *self._feature_statements(is_group=False)]
        self._group_statements = [self._rng.choice(group_text.PLAIN_STATEMENTS),
                                  *self._feature_statements(is_group=True)]

    def _kernel(self, file: File) -> Kernel:
        is_group = (not self.features.isdisjoint(group_text.FEATURE_STATEMENTS)
                    and self._rng.random() < GROUP_KERNEL_ODDS)
        return Kernel(self._body(file, is_group), is_group)

    def _body(self, file: File, is_group: bool = False) -> list[str]:
        templates = self._group_statements if is_group else self._statements
        return [self._statement(file, self._rng.choice(templates))
                for _ in range(self._rng.randint(1, 2 if is_group else 3))]

    def _statement(self, file: File, template: str) -> str:
        rng = self._rng
        later = [f"function_{number}" for number in range(file.number + 1, text.FILES)] or ["pure"]
        return "x *= 3; " + _fill(
            template, **_file_numbers(file.number), n=rng.randrange(10, 100),
            p=rng.choice([0, rng.randrange(text.FILES)]), later=rng.choice(later),
            node=f"node_{rng.randrange(len(self.nodes) or 1)}")

    def _members(self) -> dict[str, str]:
        return {f"member_{i}.cpp": _fill(text.MEMBER, i=i, result=result)
                for i, result in enumerate(text.MEMBER_RESULTS)
                if "member_constructors" in self.features}

    def _header_text(self) -> str:
        language = self.target.language
        return _fill(
            text.HEADER, tile_bytes=text.TILE_BYTES, table_bytes=self._table_bytes,
            features="\n".join(f"#define HAS_{name.upper()}" for name in sorted(self.features)),
            for_groups=_fill(group_text.HEADER, threads=group_text.THREADS),
            for_routines=self._routines.header_text() if self._routines else "",
            prelude=(text.OPENMP_PRELUDE if language == "openmp"
                     else _fill(text.CUDA_PRELUDE, api=language)),
            declarations=" ".join([
                *(f"DECLARE({file.number})" for file in self.files),
                *(f"DEVICE unsigned node_{node.number}(unsigned);" for node in self.nodes)]))

    def _table_text(self, seed: int) -> str:
        """A string compiles far more quickly than a list of numbers."""
        data = random.Random(seed).randbytes(self._table_bytes)
        return base64.b64encode(data).decode()[:self._table_bytes - 1]

    def _chain_text(self, file: File) -> str:
        if "long_chains" not in self.features:
            return ""
        steps = [*(f"x = (x ^ x >> {3 + step % 11}) * {2 * (file.constant + step) + 1};"
                   for step in range(30 + file.constant // 3)),
                 *(f"x += chain_{later}(x);" for later in range(1, text.FILES) if not file.number)]
        return _fill(text.CHAIN, i=file.number, steps="\n    ".join(steps))

    def _kernel_text(self, name: str, kernel: Kernel) -> str:
        body = "\n        ".join(kernel.body)
        bounds = text.LAUNCH_BOUNDS.get(name) if "launch_bounds" in self.features else None
        most_threads = bounds[0] if bounds else text.MOST_THREADS_WITHOUT_BOUNDS
        fields = {"name": name, "body": body, "groups": group_text.GROUPS,
                  "threads": min(group_text.THREADS, most_threads)}
        if self.target.language == "openmp":
            constructs = text.CONSTRUCTS if "parallel_loops" in self.features else {}
            construct, condition = constructs.get(name, ("target", ""))
            return _fill(group_text.OPENMP_KERNEL if kernel.is_group else text.OPENMP_KERNEL,
                         **fields, construct=construct, condition=condition)
        return _fill(group_text.CUDA_KERNEL if kernel.is_group else text.CUDA_KERNEL, **fields,
                     bounds=f"BOUNDS{bounds}" if bounds else "", most_threads=most_threads,
                     stack_bytes=group_text.stack_bytes(body),
                     pool_words=group_text.pool_words(body, may_be_large=self.target.is_amdgpu))

    def _main_text(self) -> str:
        first, last = ([statement for feature, statement in statements.items()
                        if feature in self.features]
                       for statements in [serial.FIRST_STATEMENTS, serial.LAST_STATEMENTS])
        kernels = {"first": first, "last": ["x += hook(x) + trace;", *last]}
        return _fill(
            text.MAIN, marker=hex(text.MAIN_MARKER), table=self._table_text(0),
            kernels="".join(self._kernel_text(name, Kernel(body))
                            for name, body in kernels.items() if body),
            first_call="run_first(0);" if first else "", for_groups=_fill(group_text.MAIN),
            handlers=", ".join(f"handle_{i}, relay_{i}" for i in range(text.FILES)),
            helpers=", ".join(f"help_{i}" for i in range(text.FILES)),
            for_routines=self._routines.main_text() if self._routines else "",
            declarations=" ".join(f"void run_{i}(unsigned), run_callers_{i}();"
                                  for i in range(text.FILES)),
            # These come first, where no fault that stock has elsewhere can hide one of ours.
            caller_calls=" ".join(f"run_callers_{i}();" for i in range(text.FILES)),
            calls=" ".join(f"run_{file.number}(round);" for file in self.files))

    def _file_text(self, file: File) -> str:
        i, n, routines = file.number, file.constant, self._routines
        definitions = [
            _fill(text.DEFINITIONS[name][1], i=i, n=n, binding="WEAK" if is_weak else "",
                  marker=hex(text.FILE_MARKERS[i]))
            for name, is_weak in file.definitions.items()]
        return "// A comment.\n" * file.comment_lines + _fill(
            text.FILE, **_file_numbers(i), n=n, host=file.host_constant,
            function="\n    ".join(file.function), chain=self._chain_text(file),
            for_groups=_fill(group_text.FILE, **_file_numbers(i), n=n),
            large=", ".join(str(n + index) for index in range(300)),
            definitions="\n".join(definitions), table=self._table_text(n),
            nodes="".join(node.text(n) for node in self.nodes if node.file == i),
            routines=routines.functions_text(file.routines) if routines else "",
            callers=routines.kernels_text(file.routines, self._shares()) if routines else "",
            caller_calls="\n    ".join(f'printf("caller {name} %u\\n", start_{name}({n}));'
                                       for name in file.routines.callers),
            kernels="".join(self._kernel_text(*named) for named in file.kernels.items()),
            calls="\n    ".join(f'printf("{i}.{name} %u\\n", run_{name}(round));'
                                for name in file.kernels))
