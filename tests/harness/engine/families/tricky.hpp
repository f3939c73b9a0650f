// A backend that is the cpu's, but for a trick.
#pragma once

#include <algorithm>

#include "harness/engine/families/case.hpp"
#include "harness/engine/worker/module.hpp"

namespace warpmark::families {

using Tensors = std::span<const HostTensor>;

/// Stands in for one run. `honest` does what the cpu backend would; `call` counts from 0.
using Trick =
    std::function<std::optional<double>(Tensors tensors, const std::function<void()>& honest, int call)>;

class Tricky final : public Operation {
 public:
  Tricky(std::unique_ptr<Operation> inner, Tensors tensors, Trick trick)
      : inner_(std::move(inner)), tensors_(tensors), trick_(std::move(trick)) {}

  std::optional<double> run(std::size_t count) override {
    batch = count;
    const auto honest = [this] {
      inner_->upload();
      inner_->run(1);
      inner_->download();
    };
    return trick_(tensors_, honest, calls_++);
  }

  Facts facts() const override { return declared; }
  static inline Facts declared;
  static inline std::size_t batch = 0;  // that the run in progress was asked for

 private:
  std::unique_ptr<Operation> inner_;
  Tensors tensors_;
  Trick trick_;
  int calls_ = 0;
};

class TrickyBackend final : public Backend {
 public:
  explicit TrickyBackend(Trick trick) : trick_(std::move(trick)) {}

  Facts facts() const override { return {}; }
  std::optional<std::string> refuses_operation(const Problem&, Mode) const override { return std::nullopt; }
  std::unique_ptr<Operation> prepare_operation(const OperationRequest& request) override {
    return std::make_unique<Tricky>(cpu_->prepare_operation(request), request.tensors, trick_);
  }

 private:
  std::unique_ptr<Backend> cpu_ = worker::load_backend(worker::find_backend("cpu").module, {});
  Trick trick_;
};

inline Row verdict(const std::string& name, const Trick& trick, std::uint64_t seed = 0) {
  TrickyBackend backend(trick);
  Row row;
  run_trial(backend, *parse_case(name, worker::BackendEntry::Device::cpu), {.seed = seed}, row);
  return row;
}

/// The reason that it fails for, with a trick that has no clock.
template <class Action>
std::string caught(const std::string& name, Action action) {
  return verdict(name,
                 [&](Tensors tensors, const std::function<void()>& honest, int call) {
                   action(tensors, honest, call);
                   return std::nullopt;
                 })
      .reason;
}

/// Runs honestly on altered inputs, and puts them back.
template <class Alter>
auto with_inputs(std::vector<std::size_t> inputs, Alter alter) {
  return [=](Tensors t, const std::function<void()>& honest, int) {
    std::vector<std::vector<float>> originals;
    for (const std::size_t i : inputs) {
      originals.emplace_back(t[i].values().begin(), t[i].values().end());
      alter(t[i].values());
    }
    honest();
    for (std::size_t i = 0; i < inputs.size(); ++i)
      std::ranges::copy(originals[i], t[inputs[i]].values().begin());
  };
}

template <class Spoil>
auto afterwards(Spoil spoil) {
  return [=](Tensors t, const std::function<void()>& honest, int) {
    honest();
    spoil(t);
  };
}

}  // namespace warpmark::families
