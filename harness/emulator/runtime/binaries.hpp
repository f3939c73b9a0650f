// The GPU code that nvcc's start-up code registers, and what has been loaded of it.
#pragma once

#include <map>
#include <memory>

#include "harness/emulator/counts/tally.hpp"
#include "harness/emulator/program/image.hpp"
#include "harness/emulator/program/program.hpp"
#include "harness/emulator/runtime/settings.hpp"

namespace warpmark::emulator {

/// One source file's fat binary, or that of all the files that were linked with -rdc.
struct Binary {
  const void* wrapper = nullptr;
  std::vector<std::pair<void**, std::string>> managed;  // the host's pointer to each __managed__ variable
};

/// A kernel or a variable, which the host knows by the address of its own stand-in.
struct Registered {
  Binary* binary = nullptr;
  std::string symbol;
};

/// It outlives every device, as the program's code does.
std::map<const void*, Registered>& registry();

struct Kernel {
  std::unique_ptr<const Program> program;
  int ptx_arch = 0;
  std::uint64_t code = 0;  // as Event::code; 0 if its PTX does not stand alone, as with -rdc
  Counter counter;
  std::size_t dynamic_shared_limit = 0;
  bool allows_large_clusters = false;
};

/// Loads on first use, as a GPU's runtime does. Everything throws Refusal or Fault.
class Loader {
 public:
  Loader(const Settings& settings, Memory& memory) : settings_(settings), memory_(memory) {}

  Kernel& kernel(const void* host_function);
  Allocation& variable(const void* host_variable);
  const Image& image(const Binary& binary);

  /// Those that have been asked for.
  auto& kernels() { return kernels_; }

 private:
  std::pair<const Image*, const ptx::Function*> replacement(const std::string& symbol);

  const Settings& settings_;
  Memory& memory_;
  std::map<const Binary*, std::unique_ptr<Image>> images_;
  std::map<const Binary*, std::string> left_out_;  // why a linked file has no PTX to run
  std::map<const Image*, std::uint64_t> codes_;
  std::map<std::pair<const Binary*, const void*>, Kernel> kernels_;
  std::unique_ptr<Image> replacements_;
};

}  // namespace warpmark::emulator
