#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "harness/core/error.hpp"
#include "harness/data/tensors/safetensors.hpp"
#include "harness/data/tensors/weights_file.hpp"
#include "harness/support/os/files.hpp"
#include "tests/support/files.hpp"

namespace warpmark::data {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::TemporaryFolder;

std::string file_of(const std::string& header, const std::string& data) {
  std::string bytes;
  for (unsigned i = 0; i < 8; ++i) bytes += static_cast<char>(header.size() >> (8 * i));
  return bytes + header + data;
}

std::string entry(const std::string& dtype, const std::string& shape, std::size_t begin, std::size_t end) {
  return R"({"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":[)" + std::to_string(begin) +
         "," + std::to_string(end) + "]}";
}

std::vector<double> decoded(const std::string& dtype, std::size_t count, const std::string& data) {
  const std::string header =
      R"({"x":)" + entry(dtype, "[" + std::to_string(count) + "]", 0, data.size()) + "}";
  return parse_safetensors(file_of(header, data)).at("x").values;
}

std::string refusal(const std::string& bytes) {
  return message_of<InputError>([&] { parse_safetensors(bytes); });
}

TEST(Safetensors, EveryTypeIsReadAsDouble) {
  EXPECT_THAT(decoded("F64", 1, "\0\0\0\0\0\0\xF8\xBF"s), ElementsAre(-1.5));
  EXPECT_THAT(decoded("F32", 1, "\0\0\xC0\x3F"s), ElementsAre(1.5));
  EXPECT_THAT(decoded("F16", 4, "\0\xBE\1\0\xFF\x7B\0\x7C"s),
              ElementsAre(-1.5, 0x1p-24, 65504, std::numeric_limits<double>::infinity()));
  EXPECT_THAT(decoded("BF16", 1, "\xC0\x3F"), ElementsAre(1.5));
  EXPECT_THAT(decoded("I8", 2, "\xFF\x7F"), ElementsAre(-1, 127));
  EXPECT_THAT(decoded("U16", 1, "\xFE\xFF"), ElementsAre(65534));
  EXPECT_THAT(decoded("I64", 1, "\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF"), ElementsAre(-2));
}

TEST(Safetensors, ScalarsEmptyTensorsAndMetadataAreAccepted) {
  const Tensors tensors =
      parse_safetensors(file_of(R"({"__metadata__":{"a":"b"},"one":)" + entry("U8", "[]", 0, 1) +
                                    R"(,"zero":)" + entry("F32", "[0,3]", 0, 0) + "}  ",
                                "\7"));
  EXPECT_EQ(tensors.size(), 2);
  EXPECT_THAT(tensors.at("one").values, ElementsAre(7));
  EXPECT_THAT(tensors.at("zero").shape, ElementsAre(0, 3));
}

TEST(Safetensors, TensorsMustCoverTheDataExactly) {
  const std::string first = R"({"a":)" + entry("U8", "[2]", 0, 2);
  EXPECT_THAT(refusal(file_of(first + "}", "1")), HasSubstr("cut short"));
  EXPECT_THAT(refusal(file_of(first + "}", "123")), HasSubstr("take 2 bytes but it holds 3"));
  EXPECT_THAT(refusal(file_of(first + R"(,"b":)" + entry("U8", "[2]", 1, 3) + "}", "123")),
              HasSubstr("overlap"));
  EXPECT_THAT(refusal(file_of(first + R"(,"a":)" + entry("U8", "[2]", 0, 2) + "}", "12")),
              HasSubstr("twice"));
}

TEST(Safetensors, AMalformedHeaderIsRefusedWithItsCause) {
  const auto one = [](const std::string& fields) { return refusal(file_of(R"({"a":)" + fields + "}", "")); };
  EXPECT_THAT(one(entry("U8", "[4294967296,4294967296]", 0, 0)), HasSubstr("do not fit its shape"));
  EXPECT_THAT(one(entry("U8", "[-1]", 0, 0)), HasSubstr("not a list of sizes"));
  EXPECT_THAT(one(entry("F8_E4M3", "[0]", 0, 0)), HasSubstr("unsupported type"));
  EXPECT_THAT(one("3"), HasSubstr("no dtype"));
  EXPECT_THAT(one(std::string(100000, '[')), HasSubstr("nested too deeply"));
  EXPECT_THAT(refusal(file_of("[]", "")), HasSubstr("not a JSON object"));
  EXPECT_THAT(refusal("time,a,b\n1,2,3\n"), HasSubstr("longer than the file"));
  EXPECT_THAT(refusal("PK\3\4 and so on"), HasSubstr("torch.save"));
  EXPECT_THAT(refusal(""), HasSubstr("too short"));
}

class Weights : public ::testing::Test {
 protected:
  static constexpr Model kModel{Cell::gru, 3, 2};

  Weights() {
    std::iota(weights_.begin(), weights_.end(), 0.1F);
    os::write_file(path_, format_weights(kModel, weights_));
  }

  std::string refusal_for(const Model& model) const {
    return message_of<InputError>([&] { read_weights(path_, model); });
  }

  std::string refusal_after(void (*edit)(Tensors&)) const {
    Tensors tensors = read_safetensors(path_);
    edit(tensors);
    const auto edited = folder_.write("edited", format_safetensors(tensors));
    return message_of<InputError>([&] { read_weights(edited, kModel); });
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "weights.safetensors";
  std::vector<float> weights_ = std::vector<float>(kModel.parameter_count());
};

TEST_F(Weights, ComeBackExactlyUnderPyTorchsNames) {
  EXPECT_EQ(read_weights(path_, kModel), weights_);
  const Tensors tensors = read_safetensors(path_);
  EXPECT_THAT(tensors.at("rnn.weight_ih_l0").shape, ElementsAre(6, 3));
  EXPECT_EQ(tensors.at("head.bias").values.back(), weights_.back());
}

TEST_F(Weights, OfAnotherModelSayWhatTheyWouldFit) {
  EXPECT_THAT(refusal_for({Cell::gru, 3, 8}), ::testing::EndsWith("it would fit --hidden 2"));
  EXPECT_THAT(refusal_for({Cell::lstm, 5, 2}), HasSubstr("--cell gru and data of 3 series, not 5"));
  EXPECT_THAT(refusal_after([](Tensors& t) { t["rnn.weight_ih_l0"].shape = {3, 6}; }),
              HasSubstr("transposed"));
}

TEST_F(Weights, WithMissingOrExtraTensorsAreRefusedByName) {
  EXPECT_THAT(refusal_after([](Tensors& t) {
                t["fc.bias"] = t["head.bias"];
                t.erase("head.bias");
              }),
              HasSubstr("lacks head.bias and has \"fc.bias\""));
  EXPECT_THAT(refusal_after([](Tensors& t) { t["rnn.weight_ih_l1"] = t["head.bias"]; }),
              HasSubstr("it would fit --layers 2"));
  EXPECT_THAT(refusal_after([](Tensors& t) { t["rnn.weight_ih_l0_reverse"] = t["head.bias"]; }),
              HasSubstr("it would fit --bidirectional"));
}

TEST_F(Weights, ThatAreNotFiniteAreRefused) {
  EXPECT_THAT(refusal_after([](Tensors& t) { t["head.weight"].values[4] = std::nan(""); }),
              HasSubstr("element 4 of head.weight is nan"));
}

}  // namespace
}  // namespace warpmark::data
