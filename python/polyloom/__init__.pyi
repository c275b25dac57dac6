# Written by scripts/write_stubs.py; `make docs` runs it.
"""Polyloom compiles array loops to C, OpenCL and CUDA.

>>> import polyloom as lp
>>> knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
>>> knl = lp.split_iname(knl, "i", 128, outer_tag="g.0")
>>> event, (y,) = knl(x=numpy.arange(1000.0))
"""

from polyloom import auto_test as auto_test
from polyloom import costs as costs
from polyloom import diagnostic as diagnostic
from polyloom import dropin as dropin
from polyloom import gemm as gemm
from polyloom import gemmforge as gemmforge
from polyloom import kernel_file as kernel_file
from polyloom import launcher as launcher
from polyloom import match as match
from polyloom import options as options
from polyloom import pictures as pictures
from polyloom import statistics as statistics
from polyloom import symbolic as symbolic
from polyloom import translation_unit as translation_unit
from polyloom import tuning as tuning
from polyloom import types as types
from polyloom import typing as typing
from polyloom import version as version
from polyloom._targets import ASTBuilderBase as ASTBuilderBase
from polyloom._verification import AccessReport as AccessReport
from polyloom._variables import AddressSpace as AddressSpace
from polyloom._reductions import AllReductionOperation as AllReductionOperation
from polyloom._reductions import AnyReductionOperation as AnyReductionOperation
from polyloom._reductions import ArgMaxReductionOperation as ArgMaxReductionOperation
from polyloom._reductions import ArgMinReductionOperation as ArgMinReductionOperation
from polyloom._variables import ArrayArg as ArrayArg
from polyloom._variables import ArrayBase as ArrayBase
from polyloom._layouts import ArrayDimImplementationTag as ArrayDimImplementationTag
from polyloom._statements import Assignment as Assignment
from polyloom._statement_options import AtomicInit as AtomicInit
from polyloom._statement_options import AtomicUpdate as AtomicUpdate
from polyloom._tags import AutoFitLocalInameTag as AutoFitLocalInameTag
from polyloom._tags import AxisTag as AxisTag
from polyloom._linearization import Barrier as Barrier
from polyloom._statements import BarrierInstruction as BarrierInstruction
from polyloom._linearization import BeginBlockItem as BeginBlockItem
from polyloom._targets import CCompiler as CCompiler
from polyloom._targets import CFamilyTarget as CFamilyTarget
from polyloom._statements import CInstruction as CInstruction
from polyloom._callables import CMathCallable as CMathCallable
from polyloom._targets import CTarget as CTarget
from polyloom._targets import CWithGNULibcTarget as CWithGNULibcTarget
from polyloom._call import CacheMode as CacheMode
from polyloom._statements import CallInstruction as CallInstruction
from polyloom._linearization import CallKernel as CallKernel
from polyloom._callables import CallMangleInfo as CallMangleInfo
from polyloom._callables import CallableKernel as CallableKernel
from polyloom._generation import CodeGenerationResult as CodeGenerationResult
from polyloom._layouts import ComputedStrideArrayDimTag as ComputedStrideArrayDimTag
from polyloom._tags import ConcurrentTag as ConcurrentTag
from polyloom._variables import ConstantArg as ConstantArg
from polyloom.costs import CostReport as CostReport
from polyloom.statistics import CountGranularity as CountGranularity
from polyloom._callables import CudaCallable as CudaCallable
from polyloom._targets import CudaTarget as CudaTarget
from polyloom._targets import DefaultTarget as DefaultTarget
from polyloom._linearization import EndBlockItem as EndBlockItem
from polyloom._linearization import EnterLoop as EnterLoop
from polyloom._targets import ExecutableCTarget as ExecutableCTarget
from polyloom._targets import ExecutableCWithGNULibcTarget as ExecutableCWithGNULibcTarget
from polyloom._call import ExecutorBase as ExecutorBase
from polyloom._layouts import FixedStrideArrayDimTag as FixedStrideArrayDimTag
from polyloom._tags import ForceSequentialTag as ForceSequentialTag
from polyloom._generation import GeneratedProgram as GeneratedProgram
from polyloom._variables import GlobalArg as GlobalArg
from polyloom._tags import GroupInameTag as GroupInameTag
from polyloom._statement_options import HappensAfter as HappensAfter
from polyloom._tags import HardwareConcurrentTag as HardwareConcurrentTag
from polyloom._targets import HipTarget as HipTarget
from polyloom._targets import ISPCTarget as ISPCTarget
from polyloom._tags import IlpBaseTag as IlpBaseTag
from polyloom._variables import ImageArg as ImageArg
from polyloom._callables import InKernelCallable as InKernelCallable
from polyloom._tags import InOrderSequentialSequentialTag as InOrderSequentialSequentialTag
from polyloom._tags import Iname as Iname
from polyloom._tags import InameImplementationTag as InameImplementationTag
from polyloom._statements import InstructionBase as InstructionBase
from polyloom._variables import KernelArgument as KernelArgument
from polyloom.kernel_file import KernelFile as KernelFile
from polyloom._kernel import KernelState as KernelState
from polyloom.launcher import Launcher as Launcher
from polyloom._linearization import LeaveLoop as LeaveLoop
from polyloom._tags import LegacyStringInstructionTag as LegacyStringInstructionTag
from polyloom._nodes import LinearSubscript as LinearSubscript
from polyloom._tags import LocalInameTag as LocalInameTag
from polyloom._tags import LocalInameTagBase as LocalInameTagBase
from polyloom._kernel import LoopKernel as LoopKernel
from polyloom._tags import LoopedIlpTag as LoopedIlpTag
from polyloom.diagnostic import LoopyError as LoopyError
from polyloom.types import LoopyType as LoopyType
from polyloom.diagnostic import LoopyWarning as LoopyWarning
from polyloom.version import MOST_RECENT_LANGUAGE_VERSION as MOST_RECENT_LANGUAGE_VERSION
from polyloom.costs import Machine as Machine
from polyloom._reductions import MaxReductionOperation as MaxReductionOperation
from polyloom.statistics import MemAccess as MemAccess
from polyloom._statement_options import MemoryOrdering as MemoryOrdering
from polyloom._statement_options import MemoryScope as MemoryScope
from polyloom._reductions import MinReductionOperation as MinReductionOperation
from polyloom._statements import MultiAssignmentBase as MultiAssignmentBase
from polyloom._statements import NoOpInstruction as NoOpInstruction
from polyloom.types import NumpyType as NumpyType
from polyloom.statistics import Op as Op
from polyloom._callables import OpenCLCallable as OpenCLCallable
from polyloom._targets import OpenCLTarget as OpenCLTarget
from polyloom._statement_options import Optional as Optional
from polyloom.options import Options as Options
from polyloom._statement_options import OrderedAtomic as OrderedAtomic
from polyloom._callables import PreambleInfo as PreambleInfo
from polyloom._reductions import ProductReductionOperation as ProductReductionOperation
from polyloom._targets import PyOpenCLTarget as PyOpenCLTarget
from polyloom._nodes import Reduction as Reduction
from polyloom._reductions import ReductionOperation as ReductionOperation
from polyloom._linearization import ReturnFromKernel as ReturnFromKernel
from polyloom._linearization import RunInstruction as RunInstruction
from polyloom._callables import ScalarCallable as ScalarCallable
from polyloom._reductions import ScalarReductionOperation as ScalarReductionOperation
from polyloom._linearization import ScheduleItem as ScheduleItem
from polyloom._reductions import SegmentedProductReductionOperation as SegmentedProductReductionOperation
from polyloom._reductions import SegmentedSumReductionOperation as SegmentedSumReductionOperation
from polyloom._layouts import SeparateArrayArrayDimTag as SeparateArrayArrayDimTag
from polyloom._rules import SubstitutionRule as SubstitutionRule
from polyloom._reductions import SumReductionOperation as SumReductionOperation
from polyloom._targets import SyclTarget as SyclTarget
from polyloom.statistics import Sync as Sync
from polyloom._nodes import TaggedVariable as TaggedVariable
from polyloom._targets import TargetBase as TargetBase
from polyloom._variables import TemporaryVariable as TemporaryVariable
from polyloom.statistics import ToCountMap as ToCountMap
from polyloom.statistics import ToCountPolynomialMap as ToCountPolynomialMap
from polyloom.types import ToLoopyTypeConvertible as ToLoopyTypeConvertible
from polyloom.translation_unit import TranslationUnit as TranslationUnit
from polyloom._nodes import TypeCast as TypeCast
from polyloom._statement_options import UniqueName as UniqueName
from polyloom._tags import UnrollHintTag as UnrollHintTag
from polyloom._tags import UnrollTag as UnrollTag
from polyloom._tags import UnrolledIlpTag as UnrolledIlpTag
from polyloom._tags import UseStreamingStoreTag as UseStreamingStoreTag
from polyloom.version import VERSION as VERSION
from polyloom._variables import ValueArg as ValueArg
from polyloom._statement_options import VarAtomicity as VarAtomicity
from polyloom._layouts import VectorArrayDimTag as VectorArrayDimTag
from polyloom._tags import VectorizeTag as VectorizeTag
from polyloom._verification import Verification as Verification
from polyloom._record import auto as auto
from polyloom.auto_test import auto_test_vs_ref as auto_test_vs_ref
from polyloom.tuning import autotune as autotune
from polyloom._call import clear_disk_cache as clear_disk_cache
from polyloom._memoize import clear_in_mem_caches as clear_in_mem_caches
from polyloom.costs import cost_report as cost_report
from polyloom.pictures import dependency_graph as dependency_graph
from polyloom._pipeline import find_most_recent_global_barrier as find_most_recent_global_barrier
from polyloom.pictures import footprint_plot as footprint_plot
from polyloom.translation_unit import for_each_kernel as for_each_kernel
from polyloom.statistics import gather_access_footprint_bytes as gather_access_footprint_bytes
from polyloom.statistics import gather_access_footprints as gather_access_footprints
from polyloom._generation import generate_body as generate_body
from polyloom._generation import generate_code as generate_code
from polyloom._generation import generate_code_v2 as generate_code_v2
from polyloom._generation import generate_header as generate_header
from polyloom.launcher import generate_launcher as generate_launcher
from polyloom._pipeline import generate_loop_schedules as generate_loop_schedules
from polyloom.pictures import get_dot_dependency_graph as get_dot_dependency_graph
from polyloom._pipeline import get_global_barrier_order as get_global_barrier_order
from polyloom.statistics import get_gmem_access_poly as get_gmem_access_poly
from polyloom.statistics import get_mem_access_map as get_mem_access_map
from polyloom._pipeline import get_one_linearized_kernel as get_one_linearized_kernel
from polyloom._pipeline import get_one_scheduled_kernel as get_one_scheduled_kernel
from polyloom.statistics import get_op_map as get_op_map
from polyloom.statistics import get_op_poly as get_op_poly
from polyloom._pipeline import get_subkernel_to_insn_id_map as get_subkernel_to_insn_id_map
from polyloom._pipeline import get_subkernels as get_subkernels
from polyloom.statistics import get_synchronization_map as get_synchronization_map
from polyloom._pipeline import infer_arg_descr as infer_arg_descr
from polyloom._pipeline import linearize as linearize
from polyloom._creation import make_copy_kernel as make_copy_kernel
from polyloom._creation import make_einsum as make_einsum
from polyloom._creation import make_function as make_function
from polyloom._creation import make_kernel as make_kernel
from polyloom.translation_unit import make_program as make_program
from polyloom.costs import measure_machine as measure_machine
from polyloom._memoize import memoize_on_disk as memoize_on_disk
from polyloom.kernel_file import parse_kernel_file as parse_kernel_file
from polyloom._reductions import parse_reduction_op as parse_reduction_op
from polyloom._tags import parse_tag as parse_tag
from polyloom._pipeline import preprocess_kernel as preprocess_kernel
from polyloom._pipeline import preprocess_program as preprocess_program
from polyloom.kernel_file import read_kernel_file as read_kernel_file
from polyloom.translation_unit import register_callable as register_callable
from polyloom.translation_unit import register_preamble_generators as register_preamble_generators
from polyloom._reductions import register_reduction_parser as register_reduction_parser
from polyloom.translation_unit import register_symbol_manglers as register_symbol_manglers
from polyloom.pictures import roofline_plot as roofline_plot
from polyloom._call import set_caching_enabled as set_caching_enabled
from polyloom._creation import set_default_target as set_default_target
from polyloom.pictures import show_dependency_graph as show_dependency_graph
from polyloom._script import t_unit_to_python as t_unit_to_python
from polyloom._variables import temp_var_scope as temp_var_scope
from polyloom.types import to_loopy_type as to_loopy_type
from polyloom._verification import verify as verify
from polyloom.typing import Any
from polyloom.typing import AnyKernel
from polyloom.typing import AxisTags
from polyloom.typing import Callable
from polyloom.typing import DType
from polyloom.typing import Expression
from polyloom.typing import Expressions
from polyloom.typing import Hashable
from polyloom.typing import InameTags
from polyloom.typing import Integer
from polyloom.typing import IslText
from polyloom.typing import Iterable
from polyloom.typing import KernelT
from polyloom.typing import Literal
from polyloom.typing import LoopTag
from polyloom.typing import Mapping
from polyloom.typing import Match
from polyloom.typing import Name
from polyloom.typing import Names
from polyloom.typing import OptionValues
from polyloom.typing import RuleMatch
from polyloom.typing import Scope
from polyloom.typing import Sequence
from polyloom.typing import Space

__version__: str
CACHING_ENABLED: bool

def add_dtypes(kernel: KernelT, dtype_dict: Mapping[Any, DType | None]) -> KernelT:
    """Gives types to arguments and temporaries: `{"a,b": np.float32}`. A variable that already
    has another type is refused.
    """

def add_and_infer_dtypes(prog: KernelT, dtype_dict: Mapping[Any, DType | None], expect_completion: bool = False, kernel_name: Name | None = None) -> KernelT:
    """`add_dtypes`, then `infer_unknown_types`.
    """

def infer_unknown_types(t_unit: KernelT, expect_completion: bool = False) -> KernelT:
    """Gives each untyped temporary and output the type of what is stored in it. With
    `expect_completion`, a variable left without a type is an error.
    """

def assume(kernel: KernelT, assumptions: IslText) -> KernelT:
    """Promises something about integer arguments, such as `"n mod 16 = 0 and n >= 16"`. Guards
    that it makes needless are dropped, and each call checks it.
    """

def assume_distinct(kernel: KernelT, arrays: Names) -> KernelT:
    """Declares that no two entries of each of these index arrays are equal, so that writes
    through them run in parallel without atomics. Calls do not check this.
    """

def fix_parameters(kernel: KernelT, *, within: RuleMatch | None = None, **value_dict: Expression) -> KernelT:
    """Replaces value arguments by numbers, as in `n=128`, in statements, domains and shapes,
    and drops the arguments. A value that breaks an assumption is refused; a name that the
    kernel lacks gives a warning. If `within` leaves out statements, only expressions change
    and the arguments stay.
    """

def set_options(kernel: KernelT, options: OptionValues | None = None, **values: object) -> KernelT:
    """Sets options, given as keywords or as text such as `"return_dict, write_code"`.

    | option | default | effect |
    |---|---|---|
    | `write_code`, `write_cl` | `False` | print the source whenever it is generated |
    | `return_dict` | `False` | a call from Python returns its outputs by name |
    | `build_options` | none | more flags for the compiler |
    | `trace_assignments`, `trace_assignment_values` | `False` | the kernel prints each assignment, or each with its value |
    | `check_dep_resolution` | `True` | a `dep=` that matches nothing is an error |
    | `enforce_variable_access_ordered` | `True` | conflicting statements need a dependency; `"no_check"` turns this off |
    | `enforce_array_accesses_within_bounds` | `True` | an access outside its array is an error; `"no_check"` turns this off |
    | `insert_gbarriers` | `True` | place a global barrier where a dependency needs one |
    | `resident_groups` | `0` | CUDA leaves enough registers for this many groups on a multiprocessor |
    | `skip_arg_checks` | `False` | calls do not check their arguments |

    These are kept and have no effect: `allow_fp_reordering`, `allow_terminal_colors`,
    `annotate_inames`, `cl_exec_manage_array_events`, `disable_global_barriers`, `no_numpy`,
    `write_wrapper` and the highlighting options. `edit_code` is refused.
    """

def fuse_kernels(kernels: Iterable[AnyKernel], suffixes: Iterable[str] | None = None, data_flow: Iterable[tuple[str, int, int]] | None = None) -> TranslationUnit:
    """Makes one kernel, `a_and_b`, of several. Arguments of the same name must be declared
    alike and become one; so do loops of the same name. Temporaries and rules whose names
    clash get their kernel's suffix, or a number. Each `(name, i, j)` of `data_flow` makes
    kernel `j` wait for what kernel `i` writes to that argument; a reader also waits for an
    argument's only writer if that is in an earlier kernel. An array that is handed on like
    that may be left out of a call, and then holds only what the kernels write. A waived
    race stays waived in its own kernel only. Not for kernel files.
    """

def to_batched(kernel: KernelT, nbatches: Expression, batch_varying_args: Names, batch_iname_prefix: str = 'ibatch', sequential: bool = False) -> KernelT:
    """Wraps the kernel in a loop `ibatch` of `nbatches` iterations: a number, or the name of
    an argument. The variables `batch_varying_args` and the global temporaries get a first
    axis for it. With `sequential` the loop is tagged `for`, and the batches share all
    temporaries.
    """

def split_iname(kernel: KernelT, split_iname: Name, inner_length: Integer, *, outer_iname: Name | None = None, inner_iname: Name | None = None, outer_tag: LoopTag | None = None, inner_tag: LoopTag | None = None, slabs: tuple[int, int] = (0, 0), do_tagged_check: bool = True, within: Match | None = None) -> KernelT:
    """Replaces a loop `i` by `i_outer` and `i_inner`, with `i = i_inner +
    i_outer*inner_length`. The length need not divide the trip count. `slabs=(a, b)` gives
    the first `a` and the last `b` tiles their own copy of the body, which frees the others
    of guards. A loop that is already tagged is refused unless `do_tagged_check` is false.
    """

def chunk_iname(kernel: KernelT, split_iname: Name, num_chunks: Integer, outer_iname: Name | None = None, inner_iname: Name | None = None, outer_tag: LoopTag | None = None, inner_tag: LoopTag | None = None, slabs: tuple[int, int] = (0, 0), do_tagged_check: bool = True, within: Match | None = None) -> KernelT:
    """Like `split_iname`, but fixes the number of outer iterations, each of which gets a
    contiguous chunk. A loop whose length depends on arguments is refused if a guarded
    access may fall outside an array, or if its bounds involve other loops.
    """

def partition_iname(kernel: KernelT, iname: Name, pivot: Expression) -> KernelT:
    """Runs a loop `j` as three, each with a copy of its body: `j_before` below `pivot`, `j` at
    it, and `j_after` above. The pivot is affine in parameters and outer loops.
    """

def join_inames(kernel: KernelT, inames: Names, new_iname: Name | None = None, tag: LoopTag | None = None, within: RuleMatch | None = None) -> KernelT:
    """Replaces nested loops, listed outermost first, by one loop over the same points. Joining
    `i,j` gives `j_and_i`. Each loop but the first needs a constant bound on its length.
    """

def affine_map_inames(kernel: KernelT, old_inames: Names, new_inames: Names, equations: str | Iterable[str | tuple[Expression, Expression]]) -> KernelT:
    """Replaces loops by new ones that equations relate to them, such as `"k = i + j"`. An
    equation may also be a pair of expressions.
    """

def map_domain(kernel: KernelT, transform_map: IslText) -> KernelT:
    """Replaces loops by their images under a map in isl's syntax, such as `"{[i] -> [a, b]: i
    = 4a + b and 0 <= b < 4}"`. The map must be one-to-one on the whole domain, and a
    statement must be inside all of the loops or none.
    """

def tag_inames(kernel: KernelT, iname_to_tag: InameTags, force: bool = False, ignore_nonexistent: bool = False) -> KernelT:
    """Says how loops run: `"i:g.0, j:l.0"` or a dict. Names may be globs. A loop has one of
    these tags, which only `force` replaces, and any number of a client's own.

    | tag | the loop |
    |---|---|
    | `g.N` | runs across groups on axis N: thread blocks on a GPU, threads on a CPU |
    | `l.N`, `l.auto` | runs across the lanes of a group, on axis N or on one chosen for it |
    | `unr`, `unr_hint`, `unr_hint.N` | is unrolled, or the compiler is asked to unroll it |
    | `ilp`, `ilp.seq` | goes innermost, unrolled or not, with private storage for each iteration |
    | `vec` | runs in the lanes of a vector |
    | `for`, `ord` | stays sequential |
    | `like.j` | gets the tag of `j` |
    | `unused.l`, `unused.g` | gets the first axis that its statements leave free |
    """

def untag_inames(kernel: KernelT, iname_to_untag: Name, tag_type: type | LoopTag) -> KernelT:
    """Removes a loop's tags of one type: a class in Python, or text such as `"unr"`, `"l.0"`
    or `"l"`.
    """

def find_unused_axis_tag(kernel: AnyKernel, kind: type | LoopTag, insn_match: Match | None = None) -> AxisTag:
    """Returns the first axis of `kind`, `"l"` or `"g"`, on which no matching statement has a
    loop.
    """

def prioritize_loops(kernel: KernelT, loop_priority: Names) -> KernelT:
    """Nests loops in this order, outermost first, wherever the statements leave a choice.
    """

def set_loop_priority(kernel: KernelT, loop_priority: Names) -> KernelT:
    """An older name of `prioritize_loops`.
    """

def duplicate_inames(kernel: KernelT, inames: Names, within: RuleMatch | None, new_inames: Name | Iterable[Name | None] | None = None, suffix: str | None = None, tags: InameTags | None = None) -> KernelT:
    """Gives the matching statements their own copies of loops, which distributes those loops.
    The copy of `i` is `i_0`. `tags` tags the copies, by their old names.
    """

def rename_iname(kernel: KernelT, old_iname: Name, new_iname: Name, existing_ok: bool = False, within: RuleMatch | None = None, preserve_tags: bool = True, raise_on_domain_mismatch: bool | None = None) -> KernelT:
    """Renames a loop. With `existing_ok` the new name may be a loop already, which fuses the
    two; their bounds must agree unless `raise_on_domain_mismatch` is false.
    """

def rename_inames(kernel: KernelT, old_inames: Names, new_iname: Name, existing_ok: bool = False, within: RuleMatch | None = None, raise_on_domain_mismatch: bool | None = None) -> KernelT:
    """Fuses several loops into one of the new name, as `rename_iname` does for one.
    """

def rename_inames_in_batch(kernel: KernelT, batches: Mapping[str, Names]) -> KernelT:
    """`rename_inames` for each entry of a dict from new names to sets of loops.
    """

def remove_unused_inames(kernel: KernelT, inames: Names | None = None) -> KernelT:
    """Removes the loops, of `inames` or of all, that no statement uses.
    """

def get_kennedy_unweighted_fusion_candidates(kernel: AnyKernel, candidates: Names, *, prefix: str = 'ifused') -> dict[str, frozenset[str]]:
    """Returns a dict for `rename_inames_in_batch` that fuses those of the loops `candidates`
    that have the same bounds, tag and outer loops, wherever that breaks no dependence.
    """

def has_schedulable_iname_nesting(kernel: AnyKernel) -> bool:
    """Returns whether the sequential loops form a tree, as they must to be generated.
    """

def get_iname_duplication_options(kernel: AnyKernel) -> list[tuple[str, str]]:
    """If the loops form no tree, returns pairs `(iname, within)` for `duplicate_inames` that
    part an entangled loop in two. More than one may be needed.
    """

def find_instructions(program: AnyKernel, insn_match: Match | None) -> list[InstructionBase]:
    """Returns the statements that match.
    """

def map_instructions(kernel: KernelT, insn_match: Match | None, f: Callable[[Any], InstructionBase]) -> KernelT:
    """Replaces each matching statement by what the function `f` returns for it. Not for kernel
    files.
    """

def tag_instructions(kernel: KernelT, new_tag: Hashable, within: Match | None = None) -> KernelT:
    """Adds a tag, which `tag:` matches, to statements.
    """

def set_transfer(kernel: KernelT, within: Match | None, transfer: Literal['plain', 'async', 'bulk', 'streaming']) -> KernelT:
    """Says how the matching statements move their data, as `{transfer=...}` does: `'plain'`,
    `'async'`, `'bulk'` or `'streaming'`.
    """

def set_instruction_priority(kernel: KernelT, insn_match: Match | None, priority: Integer) -> KernelT:
    """Of the statements that are ready to run, those of higher priority come first.
    """

def remove_instructions(kernel: KernelT, insn_ids: Match | Names) -> KernelT:
    """Removes statements, given as a set of ids or as a match. What depended on one now
    depends on what that one depended on.
    """

def replace_instruction_ids(kernel: KernelT, replacements: Mapping[str, Names]) -> KernelT:
    """Takes a dict from old ids to lists of new ones. A statement gets the first of its list,
    and what depended on it depends on all of them.
    """

def remove_predicates_from_insn(kernel: KernelT, predicates: Expressions, insn_match: Match | None) -> KernelT:
    """The matching statements no longer test these conditions.
    """

def add_inames_to_insn(kernel: KernelT, inames: Names, insn_match: Match | None) -> KernelT:
    """Puts statements inside more loops, so that they run once per iteration of those.
    """

def remove_inames_from_insn(kernel: KernelT, inames: Names, insn_match: Match | None) -> KernelT:
    """Takes statements out of loops whose variables they do not use.
    """

def add_inames_for_unused_hw_axes(kernel: KernelT, within: Match | None = None) -> KernelT:
    """Puts statements inside the loop of each `g.N` and `l.N` axis that they lack; such an
    axis must have just one loop. A statement stays outside loops that could be empty where
    it runs. Code generation does not need this.
    """

def add_dependency(kernel: KernelT, insn_match: Match | None, depends_on: Match) -> KernelT:
    """Makes the matching statements run after those that `depends_on`, an id or a match,
    selects. It is an error if either selects nothing.
    """

def add_nosync(kernel: KernelT, scope: Scope, source: Match, sink: Match, bidirectional: bool = False, force: bool = False, empty_ok: bool = False) -> KernelT:
    """Declares that no barrier of `scope` (`"local"`, `"global"` or `"any"`) is needed between
    a source and a sink that depends on it or is in a conflicting group; with `force`,
    between any. Finding no such pair is an error unless `empty_ok`.
    """

def add_barrier(kernel: KernelT, insn_before: Match | None = '', insn_after: Match | None = '', id_based_on: Name | None = None, tags: Iterable[Hashable] | None = None, synchronization_kind: Scope = 'global', mem_kind: Scope | None = None, within_inames: Names | None = None) -> KernelT:
    """Adds a barrier, `g_barrier` or `l_barrier`, that follows the statements `insn_before`
    and precedes `insn_after`; either may be left out. `mem_kind` says which memory a local
    barrier orders.
    """

def simplify_indices(kernel: KernelT) -> KernelT:
    """Collects like terms in indices, and drops the divisions that loop bounds decide.
    """

def fold_constants(kernel: KernelT) -> KernelT:
    """Computes operations on literals: `2*3*x[i + 1 + 2]` becomes `6*x[i + 3]`. Operands are
    regrouped only in indices that read no data, so no rounding changes.
    """

def use_reciprocal_roots(kernel: KernelT, within: Match | None = None) -> KernelT:
    """Turns `a/sqrt(x)` into `a*rsqrt(x)` where the types are known to be real. The last bits
    may change; the results for zeros, infinities and NaN do not.
    """

def split_complex_sums(kernel: KernelT, within: Match | None = None) -> KernelT:
    """Turns `sum(k, a[k]*b[k])` into four sums over the real and imaginary parts, where both
    factors are known to have one complex type. Those can run in vectors. Rounding may
    change.
    """

def collect_common_factors_on_increment(kernel: KernelT, var_name: Name, vary_by_axes: Names | Iterable[int] = ()) -> KernelT:
    """For a temporary that is zeroed and then incremented, moves the factors that all
    increments share to where it is read. A factor may vary with the indices on the axes
    `vary_by_axes`, and with loops in which the temporary starts from zero. Where a factor
    widens the type of the others, a 1 of its type stays behind: `w**0` if types are not
    known yet. Refused if the temporary bounds a loop, or is an integer whose terms may not
    be. Rounding may change.
    """

def add_prefetch(kernel: KernelT, var_name: Expression, sweep_inames: Names | None = None, dim_arg_names: Names | None = None, default_tag: LoopTag | type[auto] | None = 'auto', rule_name: Name | None = None, temporary_name: Name | None = None, temporary_address_space: Space | None = None, temporary_scope: Space | None = None, footprint_subscripts: Iterable[Expressions] | None = None, fetch_bounding_box: bool = False, fetch_outer_inames: Names | None = None, prefetch_insn_id: Name | None = None, within: RuleMatch | None = None, stream_iname: Name | None = None) -> KernelT:
    """Copies what the loops `sweep_inames` read of an array `a` to a temporary `a_fetch`,
    before they start. The statement is `a_fetch_rule` and its loops are `a_dim_0`,
    `a_dim_1` and so on. `var_name` may be `a$tag` for the reads with that tag, or an access
    such as `a[e,:]` that says what to fetch. The lanes of a group share the work if the
    kernel has idle ones; `default_tag=None` keeps the loops sequential. With
    `stream_iname`, what the previous iteration of that loop fetched is moved along in the
    temporary and not read again. Refused if the array may be written between the fetch and
    a read.
    """

def precompute(kernel: KernelT, subst_use: Expressions, sweep_inames: Names | None = None, within: RuleMatch | None = None, *, storage_axes: Names | None = None, temporary_name: Name | None = None, precompute_inames: Names | None = None, precompute_outer_inames: Names | None = None, storage_axis_to_tag: Mapping[str, LoopTag | None] | None = None, default_tag: LoopTag | None = None, dtype: DType | None = None, fetch_bounding_box: bool = False, temporary_address_space: Space | None = None, temporary_scope: Space | None = None, compute_insn_id: Name | None = None, _enable_mirgecom_workaround: bool = False) -> KernelT:
    """Stores the values that a rule `f` takes while the loops `sweep_inames` run in a
    temporary `f_0`, before they start. `subst_use` is `f`, `f$tag`, or invocations such as
    `f(i,j)` that say what to store. `storage_axes` orders the temporary's axes. A temporary
    has a type of its own: for a rule of literals alone that is `int32` or `float64`, unless
    `dtype` says otherwise. A global temporary gets a global barrier, `f_barrier`. Refused
    if what the rule reads may be written between the new statement and a use.
    """

def buffer_array(kernel: KernelT, var_name: Name, buffer_inames: Names, init_expression: Expression | None = None, store_expression: Expression | None = None, within: RuleMatch | None = None, default_tag: LoopTag | None = 'l.auto', temporary_scope: Space | None = None, fetch_bounding_box: bool = False, temporary_address_space: Space | None = None) -> KernelT:
    """Keeps the part of an array `y` that the loops `buffer_inames` touch in a temporary
    `y_buf`. `init_y` loads it and `store_y` stores what was written. The two expressions
    may name `base`, the array's element, and the second also `buffer`: `'0'` and `'base +
    buffer'` accumulate. `store_expression=False` stores nothing. Refused if another
    statement may touch the array in between.
    """

def pipeline_fetch(kernel: KernelT, temporary_name: Name, iname: Name, stages: Integer = 2) -> KernelT:
    """Makes the statement that fills a prefetched temporary run `stages - 1` iterations of the
    loop `iname` ahead of its readers. The temporary gets a first axis for the stages, and a
    copy of the statement, whose id ends in `_first`, fills those before the loop. Split and
    tag the loops of the fetch before this step. Refused if the loop writes what is fetched.
    """

def extract_subst(kernel: KernelT, subst_name: Name, template: Expression, parameters: Names = (), within: Match | None = None) -> KernelT:
    """Makes `template` a rule, and invokes it wherever an expression has that form. Each of
    `parameters` matches anything; so does a `*`, which must be the same everywhere. Terms
    and factors match in any order, if they are known to have one type.
    """

def assignment_to_subst(kernel: KernelT, lhs_name: Name, extra_arguments: Names = (), within: RuleMatch | None = None, force_retain_argument: bool = False) -> KernelT:
    """Turns the assignment to `t` into a rule `t_subst`, so that it is computed where it is
    read. The assignment and the variable go once nothing reads them. Refused if a read may
    get its value from elsewhere, or if what the assignment reads may have changed by then.
    """

def expand_subst(kernel: KernelT, within: RuleMatch | None = None) -> KernelT:
    """Replaces uses of rules by their bodies, and drops the rules that are left unused.
    """

def reduction_arg_to_subst_rule(kernel: KernelT, inames: Names, insn_match: Match | None = None, subst_rule_name: Name | None = None) -> KernelT:
    """Makes the operand of a reduction over `j` a rule `red_j_arg(j)`, ready for `precompute`.
    """

def find_rules_matching(kernel: AnyKernel, pattern: str) -> list[SubstitutionRule]:
    """The rules whose names match a glob.
    """

def find_one_rule_matching(program: AnyKernel, pattern: str) -> SubstitutionRule:
    """The rule whose name matches a glob. None or several are an error.
    """

def tag_array_axes(kernel: KernelT, ary_names: Names, dim_tags: AxisTags) -> KernelT:
    """Lays arrays out anew, with a tag for each axis: `c`, `f`, `N0` (fastest), `N1` and so
    on, `stride:expr`, `stride:auto`, `sep` or `vec`. `'N0,N1'` stores a matrix by columns.
    """

def tag_data_axes(kernel: KernelT, ary_names: Names, dim_tags: AxisTags) -> KernelT:
    """An older name for `tag_array_axes`.
    """

def set_array_axis_names(kernel: KernelT, ary_names: Names, dim_names: Names) -> KernelT:
    """Names the axes. Tags can then refer to them, and `add_prefetch` names its loops after
    them.
    """

def set_array_dim_names(kernel: KernelT, ary_names: Names, dim_names: Names) -> KernelT:
    """An older name for `set_array_axis_names`.
    """

def split_array_axis(kernel: KernelT, array_names: Names, axis_nr: Integer, count: Integer, order: Literal['C', 'F'] = 'C') -> KernelT:
    """Replaces an axis by two, so `a[j]` becomes `a[j // count, j % count]`; with `order='F'`,
    the other way round. The last block is padded to full length.
    """

def split_array_dim(kernel: KernelT, arrays_and_axes: Sequence[object], count: Integer, auto_split_inames: bool = True, split_kwargs: Mapping[str, object] | None = None) -> KernelT:
    """Like `split_array_axis`, for a list of `(array, axis)` or `(array, axis, order)`. It
    first splits the loops that index those axes, passing `split_kwargs` to `split_iname`.
    """

def split_arg_axis(kernel: KernelT, arrays_and_axes: Sequence[object], count: Integer, auto_split_inames: bool = True, split_kwargs: Mapping[str, object] | None = None) -> KernelT:
    """An older name for `split_array_dim`.
    """

def add_padding(kernel: KernelT, variable: Name, axis: Integer, align_bytes: Integer) -> KernelT:
    """Rounds the stride of an axis up to a multiple of `align_bytes` elements.
    """

def find_padding_multiple(kernel: AnyKernel, variable: Name, axis: Integer, align_bytes: Integer, allowed_waste: float = 0.1) -> int:
    """The shortest block to split an axis into, so that `add_padding` on the blocks wastes at
    most the fraction `allowed_waste`.
    """

def add_padding_to_avoid_bank_conflicts(kernel: KernelT, device: object | None = None) -> KernelT:
    """Gives the rows of each local temporary an odd length, so that a column spreads over all
    memory banks, whichever the device.
    """

def change_arg_to_image(kernel: KernelT, name: Name) -> KernelT:
    """Reads an array argument of one to three axes through an image.
    """

def concatenate_arrays(kernel: KernelT, array_names: Names, new_name: Name | None = None, axis_nr: Integer = 0) -> KernelT:
    """Joins temporaries, or arguments, end to end along one axis.
    """

def rename_argument(kernel: KernelT, old_name: Name, new_name: Name, existing_ok: bool = False) -> KernelT:
    """Renames an argument. With `existing_ok`, another argument may take its place.
    """

def set_argument_order(kernel: KernelT, arg_names: Names) -> KernelT:
    """Puts the arguments, all of them, in this order.
    """

def remove_unused_arguments(kernel: KernelT) -> KernelT:
    """Drops the arguments that no statement, domain or shape needs.
    """

def set_temporary_address_space(kernel: KernelT, temp_var_names: Names, address_space: Space) -> KernelT:
    """Puts temporaries in `'private'`, `'local'` or `'global'` memory.
    """

def set_temporary_scope(kernel: KernelT, temp_var_names: Names, address_space: Space) -> KernelT:
    """An older name for `set_temporary_address_space`.
    """

def alias_temporaries(kernel: KernelT, names: Names, base_name_prefix: Name | None = None, synchronize_for_exclusive_use: bool = True) -> KernelT:
    """Makes temporaries share their memory. By default the statements of one all run before or
    after those of another, and a statement that uses two is refused.
    """

def allocate_temporaries_for_base_storage(kernel: KernelT, only_address_space: Space | None = None, aliased: bool = True, max_nbytes: Integer | None = None) -> KernelT:
    """With `aliased=False`, places the temporaries of one `base_storage` side by side in it,
    in pieces of at most `max_nbytes`. Storage that they overlap in needs no such step: code
    generation allocates it.
    """

def realize_reduction(t_unit: KernelT, insn_id_filter: Names | None = None, unknown_types_ok: bool = True, automagic_scans_ok: bool = False, force_scan: bool = False, force_outer_iname_for_scan: Name | None = None) -> KernelT:
    """Turns reductions into statements on accumulators, as code generation does by itself.
    Lanes meet in a tree, and groups in a second launch. With `force_scan`, each reduction
    must be a prefix sum and runs as one; with `automagic_scans_ok`, they do if they all
    are.
    """

def split_reduction_inward(kernel: KernelT, inames: Names, within: Match | None = None) -> KernelT:
    """Makes the reduction over `inames` the inner one of two: `sum((i,j), e)` with `j` gives
    `sum(i, sum(j, e))`.
    """

def split_reduction_outward(kernel: KernelT, inames: Names, within: Match | None = None) -> KernelT:
    """Makes the reduction over `inames` the outer one of two.
    """

def update_to_reduction(kernel: KernelT, inames: Names, within: Match | None = None) -> KernelT:
    """Takes updates such as `c[i] = c[i] + a[i,k]` out of the loops `inames`, which gives
    `c[i] = c[i] + sum(k, a[i,k])`. Differences, products, `min` and `max` qualify too.
    Refused if a term may read what those loops update. Rounding may change.
    """

def make_reduction_inames_unique(kernel: KernelT, inames: Names | None = None, within: Match | None = None) -> KernelT:
    """Gives each reduction its own copy of the inames that it shares with another, so that
    they can be transformed separately. `simul_reduce` stays shared.
    """

def privatize_temporaries_with_inames(kernel: KernelT, privatizing_inames: Names, only_var_names: Names | None = None) -> KernelT:
    """Gives each temporary that is written inside these loops one element per iteration.
    Refuses a temporary that is also used outside them.
    """

def unprivatize_temporaries_with_inames(kernel: KernelT, privatizing_inames: Names, only_var_names: Names | None = None) -> KernelT:
    """Drops each axis of a temporary that is always indexed by one of these loops.
    """

def save_and_reload_temporaries(t_unit: KernelT, entrypoint: Name | None = None) -> KernelT:
    """Returns the kernel as it is: private and local values that live across a global barrier
    are always kept in a global array, `NAME_save_slot`. Refuses a local temporary that is
    written and read on different group axes.
    """

def merge(translation_units: Iterable[AnyKernel]) -> TranslationUnit:
    """Puts kernels in one program, where they can call each other by name. Different kernels
    of one name are refused. Not for kernel files.
    """

def inline_callable_kernel(translation_unit: KernelT, function_name: Name) -> KernelT:
    """Replaces each call of a kernel by its statements, so that they can be transformed with
    the caller's. Its inames, temporaries and ids get the first four letters of its name in
    front, as in `twic_i`. The call's id stays, as a `... nop` after them all.
    """

def rename_callable(t_unit: KernelT, old_name: Name, new_name: Name | None = None, existing_ok: bool = False) -> KernelT:
    """Renames a kernel and the calls of it. With `existing_ok`, it replaces any kernel of the
    new name.
    """

def pack_and_unpack_args_for_call(t_unit: KernelT, callable_name: Name, args_to_pack: Names | None = None, args_to_unpack: Names | None = None) -> KernelT:
    """Makes each call of a kernel work on dense private copies, `x_pack`, of the parts of
    arrays that it is given: of all, or of those in `args_to_pack`. What it writes is copied
    back, and must be in `args_to_unpack` if that is given.
    """

def auto_schedule(kernel: KernelT, parameters: Mapping[str, object] | None = None, *, choices: Mapping[str, int] | None = None) -> KernelT:
    """Schedules a kernel for its target, from a model of the machine and without running
    anything. `parameters` are typical sizes, such as `{"n": 1024}`; the result is right at
    every size. `choices` overrides numbers that the scheduler picks.
    """

def schedule_of(kernel: AnyKernel, syntax: Literal['python', 'loom'] = 'python') -> str:
    """Returns the steps that `auto_schedule` took as text to paste and edit, with its reasons
    as comments. With `syntax="loom"` they are spelled for a kernel file.
    """
