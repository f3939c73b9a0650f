// The instruction set. Each file here decodes and executes one family of opcodes.
#pragma once

#include "harness/emulator/program/decoder.hpp"

namespace warpmark::emulator {

using Decode = void (*)(Decoder& decoder);
using Opcodes = std::vector<std::pair<std::string_view, Decode>>;

Opcodes integer_opcodes();
Opcodes bit_opcodes();
Opcodes floating_opcodes();
Opcodes comparison_opcodes();
Opcodes conversion_opcodes();
Opcodes move_opcodes();
Opcodes load_store_opcodes();
Opcodes atomic_opcodes();
Opcodes control_opcodes();
Opcodes call_opcodes();
Opcodes collective_opcodes();
Opcodes mbarrier_opcodes();
Opcodes async_copy_opcodes();
Opcodes matrix_opcodes();
Opcodes cluster_opcodes();
Opcodes warpgroup_opcodes();

// Forms of an opcode that another file's family has.
void decode_bulk_copy(Decoder& decoder);
void decode_cluster_barrier(Decoder& decoder);
void decode_mbarrier_fence(Decoder& decoder);
void decode_stmatrix(Decoder& decoder);

/// Null for an opcode that is not emulated. One that both integers and floats have goes by its type.
Decode decoder_of(std::string_view opcode, std::optional<Type> type);

// Steps that the decoder puts in by itself.
Instruction jump_to(std::uint32_t target, SourceLine source);
Handler copying();
Handler narrowing();
Handler widening(bool is_signed);
Handler adding(Width width);
Handler inverting();
const Op* read_clock(Warp& warp, const Op& op, Mask lanes);

/// For an instruction that has nothing to do here.
const Op* go_on(Warp& warp, const Op& op, Mask lanes);

/// Takes .rn, .rz, .rm or .rp, and says whether there was one.
bool take_rounding(Decoder& decoder);

/// Takes .global, .shared and the like. Constant memory is part of global memory here.
Space take_space(Decoder& decoder);

/// Takes .volatile, .relaxed and the like with their scope, or leaves `Instruction::order` as it is.
void take_order(Decoder& decoder);

}  // namespace warpmark::emulator
