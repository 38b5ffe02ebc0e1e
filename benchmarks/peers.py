"""The benchmark's three types, as a user of construct, dissect.cstruct or ctypes would write them.

No peer names an enum's values, which would only slow it down.
"""

import ctypes
from ctypes import c_float, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64

from construct import (
    Float32l,
    Int8ul,
    Int16ul,
    Int32sl,
    Int32ul,
    Int64sl,
    Int64ul,
    Padding,
    Struct,
    Switch,
    Union,
    this,
)
from dissect.cstruct import cstruct

DISSECT = cstruct(endian="<").load(
    """
    struct rte_ml_op {
        uint16 model_id; uint16 nb_batches; uint32 reserved;
        uint64 mempool; uint64 input; uint64 output;
        union { uint64 user_u64; uint64 user_ptr; };
        uint32 status; char pad0[4]; uint64 impl_opaque; char pad1[8];
    };
    struct header {
        uint16 abi_version; uint16 op_type; uint32 flags;
        uint32 num_inputs; uint32 num_outputs; uint32 reserved[2];
    };
    struct storage {
        uint64 addr; uint64 nbytes; uint32 addr_space; uint32 alignment_bytes;
        int64 storage_offset_bytes; uint64 reserved0;
    };
    struct strided {
        uint32 rank; uint8 axis_semantics[8]; uint8 reserved0[4];
        int64 sizes[8]; int64 strides_bytes[8];
    };
    struct sima_ev_tiled_desc {
        uint32 rank; uint8 axis_semantics[8]; uint8 tile_axis_order[8]; uint8 inner_block[8];
        uint8 reserved0[4]; int64 tile_sizes[8]; uint32 tile_align_bytes; uint32 flags;
    };
    struct quant {
        uint32 scheme; uint32 quant_axis; float scale; int32 zero_point;
        uint64 scale_addr; uint64 zero_point_addr; uint32 param_count; uint32 reserved0;
    };
    struct tensor {
        uint32 dtype; uint32 logical_kind; uint32 physical_kind; uint32 flags;
        storage storage; strided logical;
        union { strided strided; sima_ev_tiled_desc tiled; } physical;
        quant quant;
    };
    struct sima_ev_tess_config_v1 { header hdr; tensor input; tensor output; };
    """
)


def _constructs() -> dict[str, Struct]:
    u8, u16, u32, u64, i64 = Int8ul, Int16ul, Int32ul, Int64ul, Int64sl
    op = Struct(
        "model_id" / u16,
        "nb_batches" / u16,
        "reserved" / u32,
        "mempool" / u64,
        "input" / u64,
        "output" / u64,
        "user" / Union(0, user_u64=u64, user_ptr=u64),
        "status" / u32,
        Padding(4),
        "impl_opaque" / u64,
        Padding(8),
    )
    header = Struct(
        abi_version=u16, op_type=u16, flags=u32, num_inputs=u32, num_outputs=u32, reserved=u32[2]
    )
    storage = Struct(
        addr=u64,
        nbytes=u64,
        addr_space=u32,
        alignment_bytes=u32,
        storage_offset_bytes=i64,
        reserved0=u64,
    )
    strided = Struct(
        rank=u32, axis_semantics=u8[8], reserved0=u8[4], sizes=i64[8], strides_bytes=i64[8]
    )
    tiled = Struct(
        rank=u32,
        axis_semantics=u8[8],
        tile_axis_order=u8[8],
        inner_block=u8[8],
        reserved0=u8[4],
        tile_sizes=i64[8],
        tile_align_bytes=u32,
        flags=u32,
    )
    quant = Struct(
        scheme=u32,
        quant_axis=u32,
        scale=Float32l,
        zero_point=Int32sl,
        scale_addr=u64,
        zero_point_addr=u64,
        param_count=u32,
        reserved0=u32,
    )
    tensor = Struct(
        dtype=u32,
        logical_kind=u32,
        physical_kind=u32,
        flags=u32,
        storage=storage,
        logical=strided,
        # Switch parses only the selected arm, where Union would parse both.
        physical=Switch(this.physical_kind, {0: strided, 1: tiled + Padding(40)}),
        quant=quant,
    )
    return {
        "rte_ml_op": op,
        "sima_ev_tiled_desc": tiled,
        "sima_ev_tess_config_v1": Struct(hdr=header, input=tensor, output=tensor),
    }


def _structure(base: type = ctypes.Structure, /, **fields: type) -> type:
    anonymous = [name for name in fields if name == "user"]
    return type("Peer", (base,), {"_anonymous_": anonymous, "_fields_": list(fields.items())})


def _structures() -> dict[str, type]:
    op = _structure(
        **dict.fromkeys(["model_id", "nb_batches"], c_uint16),
        reserved=c_uint32,
        **dict.fromkeys(["mempool", "input", "output"], c_uint64),
        user=_structure(ctypes.Union, user_u64=c_uint64, user_ptr=c_uint64),
        status=c_uint32,
        **dict.fromkeys(["impl_opaque", "padding"], c_uint64),
    )
    header = _structure(
        **dict.fromkeys(["abi_version", "op_type"], c_uint16),
        **dict.fromkeys(["flags", "num_inputs", "num_outputs"], c_uint32),
        reserved=c_uint32 * 2,
    )
    storage = _structure(
        **dict.fromkeys(["addr", "nbytes"], c_uint64),
        **dict.fromkeys(["addr_space", "alignment_bytes"], c_uint32),
        storage_offset_bytes=c_int64,
        reserved0=c_uint64,
    )
    strided = _structure(
        rank=c_uint32,
        axis_semantics=c_uint8 * 8,
        reserved0=c_uint8 * 4,
        **dict.fromkeys(["sizes", "strides_bytes"], c_int64 * 8),
    )
    tiled = _structure(
        rank=c_uint32,
        **dict.fromkeys(["axis_semantics", "tile_axis_order", "inner_block"], c_uint8 * 8),
        reserved0=c_uint8 * 4,
        tile_sizes=c_int64 * 8,
        **dict.fromkeys(["tile_align_bytes", "flags"], c_uint32),
    )
    quant = _structure(
        **dict.fromkeys(["scheme", "quant_axis"], c_uint32),
        scale=c_float,
        zero_point=c_int32,
        **dict.fromkeys(["scale_addr", "zero_point_addr"], c_uint64),
        **dict.fromkeys(["param_count", "reserved0"], c_uint32),
    )
    tensor = _structure(
        **dict.fromkeys(["dtype", "logical_kind", "physical_kind", "flags"], c_uint32),
        storage=storage,
        logical=strided,
        physical=_structure(ctypes.Union, strided=strided, tiled=tiled),
        quant=quant,
    )
    return {
        "rte_ml_op": op,
        "sima_ev_tiled_desc": tiled,
        "sima_ev_tess_config_v1": _structure(hdr=header, input=tensor, output=tensor),
    }


CONSTRUCT = _constructs()
CTYPES = _structures()
