// The cluster's barrier, and addresses in the shared memory of its other blocks.
#include "harness/emulator/machine/cluster.hpp"

#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

/// A generic address has the shared one in its low word, so this serves both.
constexpr Bits kRankBits = 0xFFFFFFFF - (kSharedWindowBytes - 1);

const Op* map_address(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  for (const unsigned lane : LanesOf(lanes)) {
    // A rank that the cluster lacks is no error until the address is used. It must not wrap round to one.
    const Bits rank = std::min<Bits>(warp.get(at.operands[2], lane), kMostClusterBlocks);
    warp.set(at.operands[0], lane, (warp.get(at.operands[1], lane) & ~kRankBits) | rank * kSharedWindowBytes);
  }
  return &op + 1;
}

void take_address_type(Decoder& d) {
  d.needs_arch(90);
  d.linker().program.uses_clusters = true;
  d.take("shared::cluster");
  d.at.type = d.type({u32, u64});
}

void decode_mapa(Decoder& d) {
  take_address_type(d);
  d.plain(1, map_address);
  d.input(u32);
}

void decode_getctarank(Decoder& d) {
  take_address_type(d);
  d.result(u32);
  d.input(d.at.type);
  d.compute([](const Instruction&, const Operands& in) { return (in[0] & kRankBits) / kSharedWindowBytes; });
}

const Op* arrive(Warp& warp, const Op& op, Mask lanes) {
  warp.block.cluster.barrier.arrive(warp, *op.at, lanes);
  return &op + 1;
}

const Op* wait(Warp& warp, const Op& op, Mask lanes) {
  warp.block.cluster.barrier.wait(warp, op, lanes);
  return &op + 1;
}

}  // namespace

void decode_cluster_barrier(Decoder& decoder) {
  decoder.needs_arch(90);
  decoder.linker().program.uses_clusters = true;
  decoder.take("aligned");
  if (decoder.require({"arrive", "wait"}) == 0) {
    decoder.at.order = decoder.choose({"relaxed", "release"}) == 0 ? Order::relaxed : Order::release;
    decoder.at.handler = arrive;
  } else {
    decoder.take("acquire");
    decoder.at.handler = wait;
  }
}

Opcodes cluster_opcodes() { return {{"mapa", decode_mapa}, {"getctarank", decode_getctarank}}; }

}  // namespace warpmark::emulator
