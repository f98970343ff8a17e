"""Random programs for OpenMP, CUDA and HIP, and random edits of them.

This is the model. random_text has the C++ that it is written in, and random_build compiles it.
"""

import base64
import copy
import random
import re
from dataclasses import dataclass, field
from string import Template
from typing import Iterable

from . import random_graph
from . import random_text as text
from .random_targets import FEATURE_ODDS, Target

HEADER = "shared.h"
MAIN = "main.cpp"
LIBCALL = "libcall.cpp"
KERNEL_NAMES = "abcd"


def _fill(template: str, **fields: object) -> str:
    return Template(template).substitute(fields, files=text.FILES)


@dataclass
class File:
    number: int
    constant: int
    function: list[str] = field(default_factory=list)
    kernels: dict[str, list[str]] = field(default_factory=dict)
    definitions: dict[str, bool] = field(default_factory=dict)  # To whether it is weak.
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
        drawn = [name for name in target.features if rng.random() < FEATURE_ODDS[name]]
        # An optimised link may run constructors itself, and so ahead of .init_array. Stock does
        # too, so the order that its unoptimised link gives would be no oracle.
        if "init_array" in drawn:
            drawn = [name for name in drawn if not name.endswith("constructors")]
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
                file.kernels[name] = self._body(file)
        for statement in self._feature_statements():
            file = rng.choice(self.files)
            for body in rng.sample(list(file.kernels.values()), 2):
                body.append(self._statement(file, statement))

        self.order = [name for name in self.sources() if name != HEADER]
        self.archived = {name for name in self.order if name != MAIN and rng.random() < 0.3}
        self.archived.update(self._members())
        self._versions = [[copy.deepcopy(file)] for file in self.files]
        self._seen = {self._identity()}

    def sources(self) -> dict[str, str]:
        libcall = {LIBCALL: text.LIBCALL} if "libcall" in self.features else {}
        return {HEADER: self._header_text(), MAIN: self._main_text(), **libcall, **self._members(),
                **{f"node_{node.number}.cpp": _fill(text.NODE_FILE, node=node.text(node.number))
                   for node in self.nodes if node.file is None},
                **{file.name: self._file_text(file) for file in self.files}}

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

        return {name: sorted(text.TILE_BYTES * len(tiles(file, file.kernels[name]))
                             for file in self.files if name in file.kernels)
                for name in KERNEL_NAMES}

    def edit(self) -> str:
        """Changes the program into one that it has never been, and says how."""
        # The last three need no compiler, which costs as much as a link.
        weights = {
            self._change_kernel: 3, self._rewrite_kernels: 2, self._change_function: 1,
            self._change_constants: 1, self._add_kernel: 1, self._remove_kernel: 1,
            self._exchange_kernels: 1, self._toggle_definition: 2, self._change_host_code: 1,
            self._add_lines: 1,
            self._revert: 16, self._reorder_objects: 3, self._toggle_archived: 3}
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

    def _change_kernel(self, file: File) -> None:
        body = self._rng.choice(list(file.kernels.values()))
        body[self._rng.randrange(len(body))] = self._statement(file)

    def _rewrite_kernels(self, file: File) -> None:
        self._choose_statements()
        file.kernels = {name: self._body(file) for name in file.kernels}

    def _change_function(self, file: File) -> None:
        file.function = self._body(file)

    def _change_constants(self, file: File) -> None:
        file.constant = self._rng.randrange(10, 100)

    def _add_kernel(self, file: File) -> None:
        file.kernels[self._rng.choice(KERNEL_NAMES)] = self._body(file)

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

    def _feature_statements(self) -> list[str]:
        return [*(self._rng.choice(statements)
                  for feature, statements in text.FEATURE_STATEMENTS.items()
                  if feature in self.features),
                *(statement for pair, statement in text.PAIRED_STATEMENTS.items()
                  if self.features.issuperset(pair) and self._rng.random() < 0.3)]

    def _choose_statements(self) -> None:
        """A program draws on only a few at a time, so its kernels meet over the same things."""
        self._statements = [*self._rng.sample(text.PLAIN_STATEMENTS, 7),
                            *self._rng.sample(text.DATA_ADDRESS_STATEMENTS, 2),
                            *self._feature_statements()]

    def _body(self, file: File) -> list[str]:
        return [self._statement(file) for _ in range(self._rng.randint(1, 3))]

    def _statement(self, file: File, template: str | None = None) -> str:
        rng = self._rng
        later = [f"function_{number}" for number in range(file.number + 1, text.FILES)] or ["pure"]
        return "x *= 3; " + _fill(
            template or rng.choice(self._statements), i=file.number, n=rng.randrange(10, 100),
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
            prelude=(text.OPENMP_PRELUDE if language == "openmp"
                     else _fill(text.CUDA_PRELUDE, api=language)),
            declarations=" ".join([
                *(f"DECLARE({file.number})" for file in self.files),
                *(f"DEVICE unsigned node_{node.number}(unsigned);" for node in self.nodes)]))

    def _table_text(self, seed: int) -> str:
        """A string compiles far more quickly than a list of numbers."""
        data = random.Random(seed).randbytes(self._table_bytes)
        return base64.b64encode(data).decode()[:self._table_bytes - 1]

    def _kernel_text(self, name: str, body: list[str]) -> str:
        template = text.OPENMP_KERNEL if self.target.language == "openmp" else text.CUDA_KERNEL
        return _fill(template, name=name, bounds=text.LAUNCH_BOUNDS.get(name, ""),
                     body="\n        ".join(body))

    def _main_text(self) -> str:
        last = ["x += hook(x) + trace;", *(statement for feature, statement
                                           in text.LAST_STATEMENTS.items()
                                           if feature in self.features)]
        return _fill(
            text.MAIN, marker=hex(text.MAIN_MARKER),
            kernel=self._kernel_text("last", last), table=self._table_text(0),
            handlers=", ".join(f"handle_{i}, relay_{i}" for i in range(text.FILES)),
            helpers=", ".join(f"help_{i}" for i in range(text.FILES)),
            declarations=" ".join(f"void run_{file.number}(unsigned);" for file in self.files),
            calls=" ".join(f"run_{file.number}(round);" for file in self.files))

    def _file_text(self, file: File) -> str:
        i, n = file.number, file.constant
        definitions = [
            _fill(text.DEFINITIONS[name][1], i=i, n=n, binding="WEAK" if is_weak else "",
                  marker=hex(text.FILE_MARKERS[i]))
            for name, is_weak in file.definitions.items()]
        return "// A comment.\n" * file.comment_lines + _fill(
            text.FILE, i=i, n=n, host=file.host_constant, function="\n    ".join(file.function),
            large=", ".join(str(n + index) for index in range(300)),
            definitions="\n".join(definitions), table=self._table_text(n),
            nodes="".join(node.text(n) for node in self.nodes if node.file == i),
            kernels="".join(self._kernel_text(name, body) for name, body in file.kernels.items()),
            calls="\n    ".join(f'printf("{i}.{name} %u\\n", run_{name}(round));'
                                for name in file.kernels))
