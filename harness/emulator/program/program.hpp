// A kernel that is ready to execute, together with every function that it may call.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "harness/emulator/program/instruction.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace warpmark::emulator {

class Image;

inline constexpr std::size_t kMostInstructions = 1U << 22U;  // what a Stamp has room for

/// Registers that a warp is given when its block starts.
enum class Special : std::uint8_t {
  // clang-format off
  tid_x, tid_y, tid_z, ntid_x, ntid_y, ntid_z, ctaid_x, ctaid_y, ctaid_z, nctaid_x, nctaid_y, nctaid_z,
  laneid, warpid, nwarpid, smid, nsmid, lanemask_eq, lanemask_lt, lanemask_le, lanemask_gt, lanemask_ge,
  envreg1, envreg2, dynamic_smem_size, total_smem_size,
  clusterid_x, clusterid_y, clusterid_z, nclusterid_x, nclusterid_y, nclusterid_z,
  cluster_ctaid_x, cluster_ctaid_y, cluster_ctaid_z, cluster_nctaid_x, cluster_nctaid_y, cluster_nctaid_z,
  cluster_ctarank, cluster_nctarank, is_explicit_cluster,
  // clang-format on
};

/// A parameter or result of a device function: registers, or bytes in its frame.
struct Argument {
  std::vector<Register> registers;
  std::uint32_t offset = 0, bytes = 0;
};

/// A device function. Each has registers of its own, so only recursion has to save any.
struct Routine {
  std::string_view name;
  std::uint64_t address = 0;  // what a pointer to it holds
  std::uint32_t entry = 0;
  std::vector<Register> registers;
  Slot frame = 0;  // holds where its local memory starts
  std::uint32_t frame_bytes = 0;
  std::vector<Argument> results, parameters;
  std::vector<Register> read_before_written;
};

struct Call {
  const ptx::Function* callee = nullptr;  // null if it goes through a pointer, or is the runtime's
  std::uint32_t caller = 0;
  std::vector<Argument> results, parameters;
};

/// The shapes and types of an mma, wmma or wgmma instruction.
struct Product {
  unsigned m = 0, n = 0, k = 0;
  Type a = Type::f16, b = Type::f16, c = Type::f32, d = Type::f32;
  unsigned a_registers = 0, b_registers = 0;
};

struct SharedArray {
  std::string name;
  std::uint32_t address = 0, bytes = 0;
};

struct Program {
  static constexpr std::uint32_t kSharedStart = 1024;  // as on a GPU, which keeps what is below for itself

  struct Parameter {
    std::uint32_t offset, bytes;
  };
  struct Literal {
    Register where;
    std::uint64_t value;
    bool is_shared_address;  // each block adds the start of its window
  };

  const ptx::Function* kernel = nullptr;
  std::string name;  // "sgemm_kernel<Tile,4>"
  std::vector<Parameter> parameters;
  std::uint32_t parameter_bytes = 0;

  /// In an order where running the lowest first brings diverged lanes together again: see flow.hpp.
  std::vector<Instruction> instructions;
  std::vector<Op> ops;
  std::vector<Routine> routines;  // the kernel is the last
  std::map<const ptx::Function*, std::uint32_t> routine_of;
  std::vector<Call> calls;
  std::vector<Product> products;

  Slot slots = 0;
  std::vector<Literal> literals;
  std::map<Special, Slot> specials;

  std::vector<SharedArray> shared_arrays;  // in order of address, with gaps that catch an overrun
  std::uint32_t static_shared_bytes = 0;   // without the gaps
  std::uint32_t dynamic_shared_address = kSharedStart;

  /// Whether its blocks can signal one another, or change what is allocated.
  bool blocks_interact = false;
  bool reads_clock = false;
  bool uses_reserved_shared = false;
  bool copies_asynchronously = false;
  bool uses_clusters = false;  // blocks of one cluster can synchronise
  bool uses_async_proxy = false;
  bool uses_wgmma = false;
};

/// Throws Refusal for what cannot be emulated on `arch`, whether or not it would be executed.
std::unique_ptr<const Program> build_program(const Image& image, const ptx::Function& kernel, int arch);

}  // namespace warpmark::emulator
