"""Random OpenMP programs for the CPU device, and random edits of them.

Every file uses the same names for its statics and kernels. Kernels pass state, addresses and
objects to each other, so a definition that is wrongly copied, folded or mixed up with its namesake
changes what the program prints.
"""

from dataclasses import dataclass, field

FILES = 4

HEADER = """\
extern "C" int printf(const char *, ...);
typedef unsigned (*Function)(unsigned);
#pragma omp begin declare target
#define HIDDEN __attribute__((visibility("hidden")))
#define NOINLINE __attribute__((noinline))
struct Shape {
    virtual unsigned area(unsigned x) const { return x + 11; }
};
template <unsigned N> struct Scaled : Shape {
    unsigned area(unsigned x) const override { return x * N + 1; }
};
template <unsigned N> NOINLINE unsigned tally(unsigned x) {
    static unsigned sum = N;
    return sum += x;
}
NOINLINE inline unsigned ticket(unsigned x) {
    static unsigned next;
    return x + ++next;
}
NOINLINE inline const unsigned *primes() {
    static const unsigned values[] = {2, 3, 5, 7};
    return values;
}
const char *text();
extern unsigned trace, knob;
extern const void *kept[16];
extern Function callback;
extern const Shape *shape;
unsigned hook(unsigned);
#define DECLARE(i) \\
    extern unsigned global_##i; \\
    extern HIDDEN unsigned hidden_##i; \\
    extern const unsigned constants_##i[4]; \\
    extern const Function table_##i[2]; \\
    unsigned function_##i(unsigned), leaf_##i(unsigned), alias_##i(unsigned);
""" + " ".join(f"DECLARE({i})" for i in range(FILES)) + """
#pragma omp end declare target
"""

MAIN = """\
#include "shared.h"
#pragma omp begin declare target
unsigned trace;
const void *kept[16];
Function callback;
const Shape *shape;
const char *text() { return "text"; }
__attribute__((weak)) unsigned knob = 1;
__attribute__((weak)) unsigned hook(unsigned x) { return x + 1; }
#pragma omp end declare target
""" + "".join(f"void run_{i}(unsigned);\n" for i in range(FILES)) + """\
int main() {
    for (unsigned round = 0; round < 3; round++) {
""" + "".join(f"        run_{i}(round);\n" for i in range(FILES)) + """\
    }
}
"""

FILE = """\
#include "shared.h"
#pragma omp begin declare target
static unsigned state = {n}, seldom_written = {n} + 1, large[300] = {{{large}}};
static unsigned *handle = &state;
static const unsigned digits[4] = {{{i}, {n}, 7, 9}};
static const Shape *scaled() {{
    static const Scaled<{i} + 2> instance;
    return &instance;
}}
unsigned global_{i} = {n};
HIDDEN unsigned hidden_{i} = {n} + 2;
const unsigned constants_{i}[4] = {{{n}, {i}, 5, 8}};
NOINLINE static unsigned step(unsigned x) {{ return state = state * 3 + x + {i}; }}
NOINLINE static unsigned pure(unsigned x) {{ return x * {n} + constants_{i}[x & 3]; }}
NOINLINE static unsigned keep(const void *address, int slot) {{
    unsigned was_there = kept[slot] == address;
    kept[slot] = address;
    return was_there;
}}
NOINLINE static void bump(unsigned *at) {{ ++*at; }}
NOINLINE unsigned leaf_{i}(unsigned x) {{ return x + state + {i}; }}
unsigned alias_{i}(unsigned) __attribute__((alias("_Z6leaf_{i}j")));
const Function table_{i}[2] = {{step, leaf_{i}}};
{extras}
NOINLINE unsigned function_{i}(unsigned x) {{
    {function}
    return x;
}}
#pragma omp end declare target
{kernels}
void run_{i}(unsigned round) {{
    global_{i} = round + {host};
    if (round == 1) {{
#pragma omp target update to(global_{i})
    }}
{calls}
#pragma omp target update from(global_{i})
    printf("global_{i} %u\\n", global_{i});
}}
"""

KERNEL = """\
static unsigned kernel_{name}(unsigned x) {{
#pragma omp target map(tofrom : x)
    {{
        {body}
    }}
    return x;
}}
"""

EXTRAS = {
    "hook": "{binding} unsigned hook(unsigned x) {{ return x * {n} + state++; }}",
    "knob": "{binding} unsigned knob = {n};",
    "constructor": "static struct Start_{i} {{\n"
                   "    Start_{i}() {{ trace = trace * 10 + {i}; state += {n}; }}\n"
                   "}} start;",
}

# {p} is any file's number, {later} a later file's function, and {n} a constant.
PLAIN_STATEMENTS = [
    "x += state++;", "x += step(x);", "x += pure(x);", "*handle += {n}; x += state;",
    "bump(&state); x += state;", "x += seldom_written;", "x += seldom_written += {n};",
    "bump(&seldom_written); x += seldom_written;", "x += large[x & 3];", "x += ++large[x & 1];",
    "x += global_{p};", "global_{p} += x;", "x += hidden_{p};", "x += hidden_{p} ^= x;",
    "x += constants_{p}[x & 3];", "x += digits[x & 3];", 'x += "text {n}"[x & 7];',
    "x += leaf_{p}(x);", "x += alias_{p}(x);", "x += {later}(x);", "x += hook(x);", "x += knob++;",
    "x += knob;", "x += trace;", "x += tally<{p}>(x);", "x += ticket(x);", "x += primes()[x & 3];",
]
# Each address has its own slot, in which the next kernel to take it should find it.
DATA_ADDRESS_STATEMENTS = [
    f"x += keep({address}, {slot});" for slot, address in enumerate(
        ["digits", "constants_0", "primes()", "&seldom_written", "&hidden_0", "text()"])]
CODE_ADDRESS_STATEMENTS = [
    "if (callback) x += callback(x);", "x += table_{p}[x & 1](x);", "callback = table_{p}[x & 1];",
    "if (shape) x += shape->area(x); x += shape == scaled(); shape = scaled();",
    *(f"x += keep((const void *){function}, {slot}); callback = {function};"
      for slot, function in [(8, "step"), (9, "pure"), (10, "leaf_0"), (10, "alias_0"),
                             (11, "hook"), (12, "ticket"), (13, "tally<0>")]),
    *("{{ Function f = " + function + ";\n#pragma omp parallel firstprivate(f) num_threads(1)\n"
      f"x += keep((const void *)f, {slot}); }}}}"
      for slot, function in [(9, "pure"), (12, "ticket")]),
]
# A program draws on only so many of each kind at a time, so that its kernels meet over the same
# things. All code that deals in functions' addresses shares a unit, so most must not.
REPERTOIRE = [(PLAIN_STATEMENTS, 7), (DATA_ADDRESS_STATEMENTS, 2), (CODE_ADDRESS_STATEMENTS, 1)]


@dataclass
class File:
    number: int
    constant: int
    function: list = field(default_factory=list)
    kernels: dict = field(default_factory=dict)
    extras: dict = field(default_factory=dict)  # To whether the definition is weak.
    host_constant: int = 0
    comment_lines: int = 0
    is_archived: bool = False

    @property
    def name(self):
        return f"file_{self.number}.cpp"

    def text(self):
        fields = {"i": self.number, "n": self.constant}
        return "// A comment.\n" * self.comment_lines + FILE.format(
            **fields, host=self.host_constant, function="\n    ".join(self.function),
            large=", ".join(str(self.constant + i) for i in range(300)),
            extras="\n".join(
                EXTRAS[extra].format(**fields, binding="__attribute__((weak))" * is_weak)
                for extra, is_weak in self.extras.items()),
            kernels="".join(KERNEL.format(name=name, body="\n        ".join(body))
                            for name, body in self.kernels.items()),
            calls="\n".join(f'    printf("{self.number}.{name} %u\\n", kernel_{name}(round));'
                            for name in self.kernels))


class RandomProgram:
    def __init__(self, rng):
        self.rng = rng
        self.files = [File(number, rng.randrange(100)) for number in range(FILES)]
        self.order = ["main.cpp", *(file.name for file in self.files)]
        self._choose_statements()
        for file in self.files:
            file.function = self._body(file)
            self.toggle_definition(file)
            for _ in range(3):
                self.add_kernel(file)

    def sources(self):
        return {"shared.h": HEADER, "main.cpp": MAIN} | {f.name: f.text() for f in self.files}

    def edit(self):
        """Makes one edit, and returns its name and its file."""
        edit = self.rng.choice([
            self.change_kernel, self.change_kernel, self.change_function, self.change_constants,
            self.add_kernel, self.remove_kernel, self.exchange_kernels, self.toggle_definition,
            self.change_host_code, self.add_lines, self.save_to_new_inode, self.reorder_objects,
            self.toggle_archived, self.rewrite_kernels])
        file = self.rng.choice(self.files)
        edit(file)
        return edit.__name__, file.name

    def change_kernel(self, file):
        body = self.rng.choice(list(file.kernels.values()))
        body[self.rng.randrange(len(body))] = self._statement(file)

    def rewrite_kernels(self, file):
        self._choose_statements()
        file.kernels = {name: self._body(file) for name in file.kernels}

    def change_function(self, file):
        file.function = self._body(file)

    def change_constants(self, file):
        file.constant = self.rng.randrange(100)

    def add_kernel(self, file):
        file.kernels[self.rng.choice("abcd")] = self._body(file)

    def remove_kernel(self, file):
        if len(file.kernels) == 1:
            self.add_kernel(file)
        else:
            del file.kernels[self.rng.choice(list(file.kernels))]

    def exchange_kernels(self, file):
        """Leaves the same names and the same bodies in the program, paired differently."""
        other = self.rng.choice(self.files)
        a, b = self.rng.choice(list(file.kernels)), self.rng.choice(list(other.kernels))
        file.kernels[a], other.kernels[b] = other.kernels[b], file.kernels[a]

    def toggle_definition(self, file):
        extra = self.rng.choice(list(EXTRAS))
        if file.extras.pop(extra, None) is None:
            has_strong = any(other.extras.get(extra) is False for other in self.files)
            file.extras[extra] = has_strong or self.rng.random() < 0.7

    def change_host_code(self, file):
        file.host_constant += 1

    def add_lines(self, file):
        file.comment_lines = (file.comment_lines + self.rng.randint(1, 60)) % 150

    def save_to_new_inode(self, file):
        """The text stays as it is. Whoever holds the files replaces this one."""

    def reorder_objects(self, file):
        self.rng.shuffle(self.order)

    def toggle_archived(self, file):
        file.is_archived = not file.is_archived

    def _body(self, file):
        return [self._statement(file) for _ in range(self.rng.randint(1, 4))]

    def _statement(self, file):
        rng = self.rng
        later = [f"function_{number}" for number in range(file.number + 1, FILES)] or ["pure"]
        return "x *= 3; " + rng.choice(self.statements).format(
            p=rng.choice([0, rng.randrange(FILES)]), n=rng.randrange(10, 100),
            later=rng.choice(later))

    def _choose_statements(self):
        self.statements = [statement for kind, count in REPERTOIRE
                           for statement in self.rng.sample(kind, count)]
