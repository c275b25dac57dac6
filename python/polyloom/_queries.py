"""What a `LoopKernel` answers about itself."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from polyloom import _core
from polyloom._record import Record, to_islpy, to_pymbolic
from polyloom._variables import AddressSpace, ArrayArg, ValueArg
from polyloom.diagnostic import LoopyError, StaticValueFindingError

Names = frozenset[str]


def _invert(names_by_id: Iterable[tuple[str, Iterable[str]]]) -> dict[str, set[str]]:
    ids: dict[str, set[str]] = {}
    for id, names in names_by_id:
        for name in names:
            ids.setdefault(name, set()).add(id)
    return ids


def _name_generator(taken: Iterable[str]) -> Any:
    from pytools import UniqueNameGenerator

    return UniqueNameGenerator(set(taken))


class InameBounds(Record):
    _fields = ("lower_bound_pw_aff", "upper_bound_pw_aff", "size")


class KernelQueries:
    _kernel: Any
    args: Any
    assumptions: Any
    inames: Any
    instructions: Any
    substitutions: Any
    temporary_variables: Any

    @cached_property
    def arg_dict(self) -> dict[str, Any]:
        return {arg.name: arg for arg in self.args}

    @cached_property
    def id_to_insn(self) -> dict[str, Any]:
        return {statement.id: statement for statement in self.instructions}

    def get_var_descriptor(self, name: str) -> Any:
        """The argument or temporary of this name. An iname gives a `ValueArg`."""
        if found := self.arg_dict.get(name) or self.temporary_variables.get(name):
            return found
        if name in self.inames:
            return ValueArg(name, self._kernel.get("index_type"))
        raise LoopyError(f"the kernel has no variable '{name}'")

    def all_inames(self) -> Names:
        return frozenset(self.inames)

    def all_params(self) -> Names:
        """The arguments and temporaries that the domains use."""
        return frozenset(_core.domain_parameters(self._kernel))

    def outer_params(self) -> Names:
        """The arguments that the domains use."""
        return self.all_params() - self.temporary_variables.keys()

    def non_iname_variable_names(self) -> set[str]:
        return {*self.arg_dict, *self.temporary_variables}

    def all_variable_names(self) -> set[str]:
        return {*self.non_iname_variable_names(), *self.substitutions, *self.inames}

    def get_var_name_generator(self) -> Any:
        """A function from a name to a similar one that is not yet in use."""
        return _name_generator(self.all_variable_names())

    def get_instruction_id_generator(self, based_on: str = "insn") -> Any:
        """A function from an id to a similar one that is not yet in use."""
        return _name_generator(self.id_to_insn)

    def make_unique_instruction_id(self, based_on: str = "insn") -> str:
        return str(self.get_instruction_id_generator()(based_on))

    def iname_tags(self, iname: str) -> frozenset[Any]:
        return frozenset(self.inames[iname].tags)

    def iname_tags_of_type(self, iname: str, tag_type_or_types: Any) -> frozenset[Any]:
        return frozenset(self.inames[iname].tags_of_type(tag_type_or_types))

    def insn_inames(self, insn: Any) -> Names:
        """The loops around a statement, which is given as itself or by its id."""
        return frozenset((self.id_to_insn[insn] if isinstance(insn, str) else insn).within_inames)

    def all_insn_inames(self) -> dict[str, Names]:
        return {statement.id: statement.within_inames for statement in self.instructions}

    def all_referenced_inames(self) -> Names:
        return frozenset().union(*self.all_insn_inames().values())

    def all_group_names(self) -> Names:
        return frozenset().union(*(s.groups | s.conflicts_with_groups for s in self.instructions))

    def get_nosync_set(self, insn_id: str, scope: str) -> Names:
        """The statements that one need not synchronize with, in "local" or "global" scope."""
        pairs = self.id_to_insn[insn_id].no_sync_with
        return frozenset(id for id, waived in pairs if waived in (scope, "any"))

    def get_temporary_to_base_storage_map(self) -> dict[str, str]:
        temporaries = self.temporary_variables.items()
        return {name: each.base_storage for name, each in temporaries if each.base_storage}

    @property
    def scalar_loop_args(self) -> list[str]:
        parameters = self.all_params()
        return [arg.name for arg in self.args if arg.name in parameters]

    @property
    def isl_context(self) -> Any:
        return self.assumptions.get_ctx()

    def iname_to_insns(self) -> dict[str, set[str]]:
        """The ids of the statements in each loop."""
        return {iname: set() for iname in self.inames} | _invert(self.all_insn_inames().items())

    def recursive_insn_dep_map(self) -> dict[str, Names]:
        """For each id, those that it depends on, directly or not."""
        return {id: _core.all_dependencies(self._kernel, id) for id in self.id_to_insn}

    @cached_property
    def _names(self) -> dict[str, tuple[Names, ...]]:
        return dict(zip(self.id_to_insn, _core.kernel_names(self._kernel), strict=True))

    def reader_map(self) -> dict[str, set[str]]:
        """The ids of the statements that read each variable, also through rules."""
        variables = self.non_iname_variable_names()
        return _invert((id, names[0] & variables) for id, names in self._names.items())

    def writer_map(self) -> dict[str, set[str]]:
        """The ids of the statements that write each variable."""
        return _invert((id, names[1]) for id, names in self._names.items())

    def get_read_variables(self) -> Names:
        return self.all_params().union(*(names[0] for names in self._names.values()))

    def get_written_variables(self) -> Names:
        return frozenset(self.writer_map())

    def get_unwritten_value_args(self) -> Names:
        values = frozenset(arg.name for arg in self.args if isinstance(arg, ValueArg))
        return values - self.get_written_variables()

    def _names_in(self, space: AddressSpace) -> set[str]:
        arrays = [arg for arg in self.args if isinstance(arg, ArrayArg)]
        arrays += self.temporary_variables.values()
        return {array.name for array in arrays if array.address_space == space}

    def global_var_names(self) -> set[str]:
        return self._names_in(AddressSpace.GLOBAL)

    def local_var_names(self) -> set[str]:
        return self._names_in(AddressSpace.LOCAL)

    def local_mem_use(self) -> Any:
        """The bytes of the variables whose address space is set to local."""
        return sum(self.get_var_descriptor(name).nbytes for name in sorted(self.local_var_names()))

    def parents_per_domain(self) -> list[int | None]:
        """For each domain, the position of the one that it lies directly inside, if any."""
        return list(_core.domain_parents(self._kernel))

    @cached_property
    def _home_domains(self) -> dict[str, int]:
        return dict(_core.home_domains(self._kernel))

    def get_home_domain_index(self, iname: str) -> int:
        """The position in `domains` of the one that defines `iname`."""
        return self._home_domains[iname]

    def get_inames_domain(self, inames: str | Iterable[str]) -> Any:
        """The points at which a statement within `inames` runs, as an islpy set."""
        return to_islpy(_core.domain_around(self._kernel, inames))

    def get_iname_bounds(self, iname: str) -> InameBounds:
        """Its least and greatest values and their span, as islpy functions of the parameters."""
        import islpy

        values = islpy.Set.from_basic_set(self.get_inames_domain([iname]))
        values = values.intersect_params(self.assumptions)
        lower, upper = values.dim_min(0).coalesce(), values.dim_max(0).coalesce()
        return InameBounds(lower, upper, upper - lower + 1)

    def get_constant_iname_length(self, iname: str) -> int:
        """The most iterations that the loop has. Raises if that is not a constant."""
        length = to_pymbolic(_core.iname_length(self._kernel, iname))
        if not isinstance(length, int):
            raise StaticValueFindingError(f"the length of the loop '{iname}' is {length}")
        return length

    def get_grid_sizes_for_insn_ids_as_exprs(
        self, insn_ids: Iterable[str], callables_table: Any = None, ignore_auto: bool = False
    ) -> tuple[tuple[Any, ...], ...]:
        """Groups, and lanes per group, on each hardware axis."""
        sizes = _core.grid_size(self._kernel, insn_ids)
        return tuple(tuple(map(to_pymbolic, extents)) for extents in sizes)

    def get_grid_size_upper_bounds_as_exprs(
        self, callables_table: Any = None, ignore_auto: bool = False
    ) -> tuple[tuple[Any, ...], ...]:
        return self.get_grid_sizes_for_insn_ids_as_exprs(self.id_to_insn)

    def get_grid_sizes_for_insn_ids(
        self, insn_ids: Iterable[str], callables_table: Any = None, ignore_auto: bool = False
    ) -> tuple[tuple[Any, ...], ...]:
        """The same sizes, as islpy functions of the parameters."""
        import islpy

        names = ", ".join(sorted(self.outer_params()))
        return tuple(
            tuple(islpy.PwAff(f"[{names}] -> {{ [({extent})] }}") for extent in extents)
            for extents in self.get_grid_sizes_for_insn_ids_as_exprs(insn_ids)
        )

    def get_grid_size_upper_bounds(
        self, callables_table: Any = None, ignore_auto: bool = False
    ) -> tuple[tuple[Any, ...], ...]:
        return self.get_grid_sizes_for_insn_ids(self.id_to_insn)
