"""Emit index computations and slices at one place in the IR."""

from collections.abc import Sequence
from dataclasses import replace

from ir.editing_ops import move_to_end
from ir.editor import Editor
from ir.model import Op, Value
from ir.types import Type
from passes.tiling.analysis import index_of
from passes.tiling.index import Atom, Clamped, Index, Minimum, Operation, Size
from passes.tiling.loops import Carried
from passes.tiling.regions import ONE, ZERO, Region, tile_type, whole


class Builder:
    """Inserts in front of `before`, and emits nothing twice. New ops descend from `origin`."""

    def __init__(self, editor: Editor, before: Op, origin: Op) -> None:
        self.editor = editor
        self.before = before
        self.origin = origin
        self._indices: dict[Index, Value] = {}
        self._slices: dict[tuple[Value, Region, Type], Value] = {}

    def reuse_indices_of(self, op: Op) -> None:
        """Use the index operands of `op`, which must be in scope, rather than compute them anew."""
        for operand in op.operands:
            if operand.type.text == "index":
                self._indices[index_of(operand)] = operand

    def emit(self, text: str, uses: dict[str, Value], type: Type | str) -> Value:
        """Insert one op with one result."""
        (result,) = self.editor.insert(
            f"%result = {text}",
            before=self.before,
            uses=uses,
            gives={"result": type},
            origins=[self.origin],
        )
        return result

    def index(self, index: Index) -> Value:
        if index not in self._indices:
            self._indices[index] = self._compute(index)
        return self._indices[index]

    def _compute(self, index: Index) -> Value:
        if index.static is not None:
            return self.emit(f"arith.constant {index.static} : index", {}, "index")
        atom = next(iter(index.terms))
        if index != Index.of(atom):
            return self._affine("apply", [index])
        match atom:
            case Size(tensor, axis):
                uses = {"tensor": tensor, "axis": self.index(Index(axis))}
                return self.emit(f"tensor.dim %tensor, %axis : {tensor.type}", uses, "index")
            case Minimum(options):
                return self._affine("min", options)
            case Clamped(inner):
                return self._affine("max", [ZERO, inner])
            case Operation(operator, left, right):
                second = "s0" if right.static is None else right.static
                text = f"affine.apply affine_map<(d0)[s0] -> (d0 {operator} {second})>(%a)[%b]"
                return self.emit(text, {"a": self.index(left), "b": self.index(right)}, "index")
        return atom

    def _affine(self, kind: str, results: Sequence[Index]) -> Value:
        atoms = dict.fromkeys(atom for result in results for atom in result.terms)
        dims = {atom: f"d{number}" for number, atom in enumerate(atoms)}
        uses = {name: self.index(Index.of(atom)) for atom, name in dims.items()}
        sums = ", ".join(_affine_sum(result, dims) for result in results)
        map = f"affine_map<({', '.join(uses)}) -> ({sums})>"
        return self.emit(f"affine.{kind} {map}({_operands(uses)})", uses, "index")

    def empty(self, region: Region, element: str) -> Value:
        dynamic = [axis.size for axis in region if axis.extent is None]
        uses = {f"size{number}": self.index(size) for number, size in enumerate(dynamic)}
        type = tile_type(region, element)
        return self.emit(f"tensor.empty({_operands(uses)}) : {type}", uses, type)

    def extract(self, tensor: Value, region: Region) -> Value:
        """A tile of `tensor`. That of a `tensor.empty` is a smaller `tensor.empty`."""
        if not region:
            return tensor
        type = tile_type(region, tensor.type.element)
        if type == tensor.type and region == whole(tensor):
            return tensor
        if tensor.producer and tensor.producer.name == "tensor.empty":
            return self.empty(region, type.element)
        if (tensor, region, type) not in self._slices:
            uses = {"tensor": tensor}
            place = self._place(region, uses)
            text = f"tensor.extract_slice %tensor{place} : {tensor.type} to {type}"
            self._slices[tensor, region, type] = self.emit(text, uses, type)
        return self._slices[tensor, region, type]

    def insert(self, tile: Value, tensor: Value, region: Region) -> Value:
        uses = {"tile": tile, "tensor": tensor}
        return self.emit(f"tensor.insert_slice {self._insertion(region, uses)}", uses, tensor.type)

    def store(self, tile: Value, carried: Carried, region: Region) -> None:
        """Make `tile` this iteration's part of a carried tensor."""
        if not carried.is_shared:
            carried.set_yielded(self.editor, self.insert(tile, carried.argument, region))
            return
        uses = {"tile": tile, "tensor": carried.argument}
        insertion = self._insertion(region, uses)
        # The op is valid only in the terminator of a loop, so it is parsed inside a spare one.
        spare = self.emit(
            f"scf.forall (%i) in (1) shared_outs(%shared = %tensor) -> {carried.result.type} {{"
            " scf.forall.in_parallel {"
            f" tensor.parallel_insert_slice {insertion.replace('%tensor', '%shared')} }} }}",
            uses,
            carried.result.type,
        ).producer
        assert spare is not None
        (write,) = spare.body.terminator.body.ops
        self.editor.set_operand(write, 1, carried.argument)
        move_to_end(write, carried.loop.body.terminator.body)
        self.editor.erase(spare)

    def retype(self, tile: Value, have: Region, want: Region) -> Value:
        """The same elements, in the type that another spelling of their region gives them."""
        element = tile.type.element
        type = tile_type(want, element)
        if tile.type != type and any(axis.dropped for axis in have):
            full_rank = tuple(replace(axis, dropped=False) for axis in have)
            tile = self.insert(tile, self.empty(full_rank, element), _at_origin(have))
        if tile.type == type:
            return tile
        if any(axis.dropped for axis in want):
            return self.extract(tile, _at_origin(want))
        return self.emit(f"tensor.cast %tile : {tile.type} to {type}", {"tile": tile}, type)

    def _insertion(self, region: Region, uses: dict[str, Value]) -> str:
        place = self._place(region, uses)
        return f"%tile into %tensor{place} : {uses['tile'].type} into {uses['tensor'].type}"

    def _place(self, region: Region, uses: dict[str, Value]) -> str:
        """`[offsets] [sizes] [strides]`. The values it names are added to `uses`."""

        def spell(index: Index, static: int | None) -> str:
            if static is not None:
                return str(static)
            name = f"index{len(uses)}"
            uses[name] = self.index(index)
            return f"%{name}"

        offsets = ", ".join(spell(axis.offset, axis.offset.static) for axis in region)
        sizes = ", ".join(spell(axis.size, axis.extent) for axis in region)
        strides = ", ".join(spell(axis.stride, axis.stride.static) for axis in region)
        return f"[{offsets}] [{sizes}] [{strides}]"


def _at_origin(region: Region) -> Region:
    return tuple(replace(axis, offset=ZERO, stride=ONE) for axis in region)


def _operands(uses: dict[str, Value]) -> str:
    return ", ".join(f"%{name}" for name in uses)


def _affine_sum(index: Index, dims: dict[Atom, str]) -> str:
    scaled = index * index.denominator
    terms = [f"{dims[atom]} * {weight}" for atom, weight in scaled.terms.items()]
    return f"({' + '.join([*terms, str(scaled.constant)])}) floordiv {index.denominator}"
