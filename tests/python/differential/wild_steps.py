"""Draws transformations whose legality the test cannot judge: only their results are compared."""

import re

from differential.random_steps import StepDrawer
from differential.steps import Step

_ADDED_STATEMENTS = ["*_rule", "f", "g", "init_*", "store_*", "*_init", "*_update", "s?"]


class WildStepDrawer(StepDrawer):
    """Goes on after fetches and reductions have added statements, and moves those too."""

    def draw(self):
        staging = {
            self.prefetch: 2,
            self.precompute: 3,
            self.extract: 2,
            self.buffer: 4,
            self.realize: 2,
            self.scan: 2,
            self.inline_temporary: 2,
            self.privatize: 2,
            self.lay_out: 2,
            self.alias: 2,
            self.tidy: 1,
            self.chunk: 1,
            self.fix: 1,
        }
        loops = {
            self.split: 2,
            self.tag: 4,
            self.prioritize: 3,
            self.join: 2,
            self.distribute: 1,
            self.distribute_added: 2,
            self.fuse: 4,
            self.remap: 2,
        }
        self.extend({self.split: 3, self.tag: 2, self.fuse: 2}, self.random.randint(0, 2))
        self.extend(staging, self.random.randint(1, 2))
        self.extend(loops, self.random.randint(0, 2))
        return tuple(self.steps)

    def temporary(self, is_array):
        shapes = self.program.temporaries
        return self.pick([name for name in shapes if bool(shapes[name]) == is_array])

    def extract(self):
        statement = self.pick(list(self.texts))
        if self.has("extract_subst") or "a2[" not in self.texts[statement]:
            return None
        self.steps.append(Step("extract_subst", ("h", "a2[u, v]", "u,v")))
        return Step("precompute", ("h", ",".join(self.sweep(statement))), {"default_tag": None})

    def buffer(self):
        statement, _ = self.pick(self.program.statements())
        if statement.target.startswith("t") or self.has("buffer_array"):
            return None
        arguments = statement.target.partition("[")[0], ",".join(self.sweep(statement.id))
        return Step("buffer_array", arguments, {"default_tag": self.pick([None, "l.auto"])})

    def scan(self):
        return Step("realize_reduction", (), {"automagic_scans_ok": True})

    def inline_temporary(self):
        name = self.pick(list(self.program.temporaries))
        return name and Step("assignment_to_subst", (name,))

    def privatize(self):
        name = self.program.temporaries and self.pick(self.plain())
        return name and Step("privatize_temporaries_with_inames", (name,))

    def lay_out(self):
        name, kind = self.temporary(True), self.random.random()
        if kind < 0.5:
            return name and Step("split_array_axis", (name, 0, self.pick([2, 3])))
        return name and Step("tag_array_axes", (name, self.pick(["vec", "sep", "stride:3"])))

    def alias(self):
        names = list(self.program.temporaries)
        return len(names) > 1 and Step("alias_temporaries", (self.random.sample(names, 2),))

    def tidy(self):
        functions = ["simplify_indices", "fold_constants", "expand_subst", "remove_unused_inames"]
        return Step(self.pick(functions))

    def chunk(self):
        name = self.pick([name for name in self.untagged() if not self.inames[name].is_ragged])
        tag = name and self.tag_for(self.inames[name], 3)
        return name and Step("chunk_iname", (name, 3), {"outer_tag": tag})

    def fix(self):
        size = self.pick(list(self.program.sizes))
        return Step("fix_parameters", (), {size: self.program.sizes[size]})

    def distribute_added(self):
        name, pattern = self.pick(self.plain()), self.pick(_ADDED_STATEMENTS)
        if not re.search("prefetch|precompute|buffer|realize", repr(self.steps)):
            return None
        within = self.pick(["id:{}", "not id:{}"]).format(pattern)
        return name and Step("duplicate_inames", (name, within), {"suffix": "_own"})
