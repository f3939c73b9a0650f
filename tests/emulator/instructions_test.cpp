// The corners of instructions, with results worked out from the PTX manual, and what must be refused.
#include <gmock/gmock.h>

#include "tests/emulator/run_ptx.hpp"
#include "tests/support/files.hpp"

namespace warpmark::emulator {
namespace {

using ::testing::HasSubstr;

/// One thread runs `code`, which leaves its result in r (32 bits), in h (16) or in d (64).
std::uint64_t result_of(const std::string& code) {
  const PtxRun run = run_ptx(R"(.version 8.0 .target sm_89 .address_size 64
      .entry test(.param .u64 out) {
        .reg .b16 h; .reg .b32 r, s; .reg .b64 d, e, to; .reg .pred p, q;
        mov.b16 h, 0; mov.b32 r, 0; mov.b64 d, 0; ld.param.u64 to, [out];
        )" + code + R"(
        cvt.u64.u32 e, r; or.b64 d, d, e; cvt.u64.u16 e, h; or.b64 d, d, e; st.global.b64 [to], d;
      })",
                             {1, 1, 1}, {1, 1, 1});
  EXPECT_TRUE(run.outcome.findings.empty() && !run.outcome.abort) << code;
  return run.first_word;
}

void expect_results(std::initializer_list<std::pair<const char*, std::uint64_t>> cases) {
  for (const auto& [code, expected] : cases) EXPECT_EQ(result_of(code), expected) << code;
}

TEST(Instructions, IntegersWrapSaturateAndCarry) {
  expect_results({
      {"add.sat.s32 r, 0x7FFFFFFF, 5;", 0x7FFFFFFF},
      {"sub.sat.s32 r, -2147483647, 5;", 0x80000000},
      {"mul.hi.s32 r, -2, 3;", 0xFFFFFFFF},
      {"mul.hi.u64 d, 0x8000000000000000, 6;", 3},
      {"mad.wide.s16 r, -2, 3, 10;", 4},
      {"mul24.lo.s32 r, 0xFFFFFF, 2;", 0xFFFFFFFE},
      {"div.s32 r, -7, 2;", 0xFFFFFFFD},
      {"rem.s32 r, -7, 2;", 0xFFFFFFFF},
      {"div.s32 r, 0x80000000, -1;", 0x80000000},
      {"min.s16 h, -1, 1;", 0xFFFF},
      {"sad.u32 r, 3, 10, 100;", 107},
      {"dp4a.s32.u32 r, 0xFF010203, 0x02020202, 1;", 11},
      {"add.cc.u32 s, 0xFFFFFFFF, 1; addc.u32 r, 4, 5;", 10},
      {"sub.cc.u32 s, 0, 1; subc.u32 r, 9, 4;", 4},
  });
}

TEST(Instructions, BitsShiftAndSelect) {
  expect_results({
      {"shl.b32 r, 1, 32;", 0},
      {"shr.s32 r, -8, 100;", 0xFFFFFFFF},
      {"shr.u16 h, 0x8000, 15;", 1},
      {"shf.l.wrap.b32 r, 0x80000000, 1, 33;", 3},
      {"bfe.s32 r, 0xF0, 4, 4;", 0xFFFFFFFF},
      {"bfi.b32 r, 0xA, 0xFFFF, 4, 4;", 0xFFAF},
      {"brev.b32 r, 3;", 0xC0000000},
      {"clz.b64 r, 1;", 63},
      {"bfind.s32 r, -1;", 0xFFFFFFFF},
      {"fns.b32 r, 0xAAAAAAAA, 2, 2;", 5},
      {"prmt.b32 r, 0x33221180, 0x77665544, 0x8741;", 0xFF774411},
      {"lop3.b32 r, 0xF0, 0xCC, 0xAA, 0x96;", 0x96},
      {"mov.b64 d, {1, 2};", 0x200000001},
      {"setp.lt.and.s32 p|q, 2, 1, 1; selp.b32 r, 7, 8, q;", 7},
  });
}

TEST(Instructions, FloatsRoundAsTheyAreTold) {
  expect_results({
      {"add.rn.f32 r, 0f3F800000, 0f33800000;", 0x3F800000},  // 1 + 2^-24 is a tie
      {"add.rp.f32 r, 0f3F800000, 0f00000001;", 0x3F800001},
      {"sub.rz.f32 r, 0f3F800000, 0f00000001;", 0x3F7FFFFF},
      {"mul.rz.f32 r, 0f7F7FFFFF, 0f40000000;", 0x7F7FFFFF},
      {"mul.ftz.f32 r, 0f80800000, 0f3F000000;", 0x80000000},
      {"fma.rn.f32 r, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
      {"add.sat.f32 r, 0f7FC00000, 0f3F800000;", 0},
      {"div.rp.f64 d, 1.0, 3.0;", 0x3FD5555555555556},
      {"div.approx.f32 r, 0f3F800000, 0f7F000000;", 0},
      {"max.f32 r, 0f7FC00000, 0fBF800000;", 0xBF800000},
      {"max.NaN.f32 r, 0f7FC00000, 0fBF800000;", 0x7FFFFFFF},
      {"min.f32 r, 0f00000000, 0f80000000;", 0x80000000},
      {"setp.ne.f32 p, 0f7FC00000, 0f00000000; setp.neu.f32 q, 0f7FC00000, 0f00000000; @p add.u32 r, r, 1; "
       "@q add.u32 r, r, 2;",
       2},
      {"mov.b32 s, 0x3C004000; fma.rn.f16x2 r, s, s, s;", 0x40004600},
  });
}

TEST(Instructions, ConversionsRoundAndClamp) {
  expect_results({
      {"cvt.rni.s32.f32 r, 0f40200000;", 2},
      {"cvt.rmi.s32.f32 r, 0fBF000000;", 0xFFFFFFFF},
      {"cvt.rzi.u32.f32 r, 0fBF800000;", 0},
      {"cvt.rzi.s32.f32 r, 0f7FC00000;", 0},
      {"cvt.rzi.s64.f64 d, 1.0e30;", 0x7FFFFFFFFFFFFFFF},
      {"cvt.rz.f32.u32 r, 0xFFFFFFFF;", 0x4F7FFFFF},
      {"cvt.rn.f32.u64 r, 0x8000008000000001;", 0x5F000001},
      {"cvt.sat.u8.s32 r, 300;", 255},
      {"cvt.s32.s8 r, 0x80;", 0xFFFFFF80},
      {"cvt.rn.f16.f32 h, 0f477FF000;", 0x7C00},
      {"cvt.rn.bf16x2.f32 r, 0f3F800000, 0f40000000;", 0x3F804000},
      {"cvt.rna.tf32.f32 r, 0f3F801000;", 0x3F802000},
      {"cvt.rn.satfinite.e4m3x2.f32 h, 0f447A0000, 0f3F800000;", 0x7E38},
  });
}

TEST(Instructions, InlineAssemblyHasScopesSinksAndNegativeOffsets) {
  expect_results({
      {"{ .reg .b32 r; mov.b32 r, 5; }", 0},
      {"{ again: add.u32 r, r, 1; setp.lt.u32 p, r, 3; @p bra again; } { bra again; mov.b32 r, 9; again: }",
       3},
      {"mov.b64 {_, r}, 0x500000006;", 5},
      {"st.global.s8 [to+8], -2; add.u64 e, to, 24; ld.global.s8 r, [e+-16];", 0xFFFFFFFE},
  });
}

TEST(Instructions, WhatIsNotEmulatedIsRefusedByNameEvenIfItWouldNotRun) {
  for (const auto& [code, name] : std::initializer_list<std::pair<std::string, std::string>>{
           {"ret; vabsdiff.u32.u32.u32 r, r, r;", "vabsdiff"},
           {"add.fancy.u32 r, 1, 2;", ".fancy"},
           {"mov.u32 r, %pm0;", "%pm0"},
           {"mov.u32 r, %clusterid.x;", "it needs sm_90"},
           {"wgmma.fence.sync.aligned;", "only sm_90 has it"},
           {"tex.1d.v4.f32.s32 {r, r, r, r}, [d, {r}];", "tex.1d"},
           {"griddepcontrol.wait;", "it needs sm_90"},
           {"call missing, ();", "missing"},
       }) {
    EXPECT_THAT(testing::message_of<Refusal>([&] { result_of(code); }), HasSubstr(name));
  }
}

}  // namespace
}  // namespace warpmark::emulator
