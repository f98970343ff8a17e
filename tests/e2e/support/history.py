"""The sample program, as it is edited and linked again."""

from harness.program import Program

from .builder import PROGRAMS
from .sample_program import SampleProgram


class Checkout:
    """The sample program in a directory of its own."""

    def __init__(self, directory, recipe, **shape):
        self.sample = SampleProgram(is_openmp="-fopenmp" in recipe.flags, **shape)
        self.directory, self.recipe = directory, recipe
        self.program = None

    def build(self):
        sources = {"bare.h": (PROGRAMS / "bare.h").read_text(), **self.sample.sources()}
        self.program = Program(self.directory, self.recipe, sources)
        return self.program


class History:
    """A daemon that has linked the sample program, and the checkout that it linked."""

    def __init__(self, target, linker, checkout):
        self.target, self.linker, self.checkout = target, linker, checkout
        self.original = checkout.sample.copy()
        self.first = self.link()
        # An edit may compile two units, which shows something only if there are more.
        assert self.first.units["compiled"] > 2

    @property
    def sample(self):
        return self.checkout.sample

    def undo_edits(self):
        self.checkout.sample = self.original.copy()

    def link(self, **options):
        return self.linker.link(self.checkout.build(), **options)

    def compiled(self, **options):
        return self.link(**options).units["compiled"]
