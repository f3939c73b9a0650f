#include "harness/engine/worker/job.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/engine/worker/channel.hpp"
#include "harness/engine/worker/module.hpp"
#include "harness/support/os/child.hpp"
#include "harness/support/os/files.hpp"
#include "harness/support/os/machine.hpp"

namespace warpmark::worker {
namespace {

void send(const Json& message) { os::send(to_message(message)); }

void mark(Row& row, ExitStatus status, const std::string& message) {
  if (status == ExitStatus::unavailable) {
    row.status = Status::unavailable;
    row.reason = message;
  } else {
    row.fail(message);
    row.input_at_fault = status == ExitStatus::bad_input;
  }
}

std::optional<std::string> why_not_loadable(const BackendEntry& backend) {
  if (!std::filesystem::exists(backend.module)) {
    return fmt::format("this build has no {} backend; {}", backend.name, backend.if_missing);
  }
#if defined(__x86_64__)
  if (backend.device == BackendEntry::Device::emulator && os::vector_isas().size() == 1) {
    return "the emulator needs a CPU with AVX2 and FMA";
  }
#endif
  return std::nullopt;
}

}  // namespace

Row blank_row(const std::string& problem, const BackendEntry& backend, Mode mode) {
  return Row::blank(problem, backend.name, std::string(name_of(mode)), backend.device);
}

void take_ending(const Row& ending, Row& row) {
  row.status = ending.status;
  row.reason = ending.reason;
  row.input_at_fault = ending.input_at_fault;
  row.timed_out = ending.timed_out;
  row.fault = ending.fault;
}

bool run_job(std::string_view kind, const Json& request, const BackendEntry& backend,
             const Placement& placement, const Listener& listener, Row& row) {
  if (const auto reason = why_not_loadable(backend)) {
    mark(row, ExitStatus::unavailable, *reason);
    return false;
  }
  const std::string job = os::encode(to_message(
      {{"kind", kind},
       {"backend", backend.name},
       {"module", backend.module.string()},
       {"depth", backend.is_timed() || placement.depth == measure::Depth::profile ? placement.depth
                                                                                  : measure::Depth::check},
       {"device", backend.device == BackendEntry::Device::emulator ? 0 : placement.device},
       {"threads", placement.threads},
       {"request", request}}));
  // By default OpenMP's threads spin for milliseconds. If anything else wants a core they then spin away each
  // other's time slices, and a baseline eight times too slow would inflate every speedup.
  std::vector<std::string> environment = placement.environment;
  if (std::getenv("GOMP_SPINCOUNT") == nullptr) environment.emplace_back("GOMP_SPINCOUNT=10000");

  bool reported_error = false;
  std::string stage = "starting";
  const auto on_message = [&](const os::Message& raw) {
    const Json message = from_message(raw);
    if (message.contains("stage")) {
      stage = message["stage"];
      listener.progress(stage, message["done"], message["total"]);
    } else if (message.contains("error")) {
      reported_error = true;
      mark(row, message["status"], message["error"]);
      if (message.contains("cuda_error")) row.fault = {message["cuda_error"], message["kernel"]};
    } else {
      listener.on_result(message.at("result"));
    }
  };
  os::Decoder decoder;
  const os::ChildResult child =
      os::run_child({.program = os::private_directory() / placement.worker,
                     .arguments = placement.arguments,
                     .environment = environment,
                     .input = job,
                     .silence_limit = std::chrono::duration<double>(placement.time_limit_s),
                     .on_report = [&](std::string_view bytes) { decoder.feed(bytes, on_message); }});
  if (listener.on_start) {
    listener.on_start(std::chrono::duration<double, std::milli>(child.started.time_since_epoch()).count());
  }
  if (child.succeeded() || reported_error) return !reported_error;
  const bool timed_out = row.timed_out = child.end == os::ChildResult::End::timed_out;
  row.fail(fmt::format(
      "while {}, its process {}{}", stage, child.describe(),
      timed_out ? fmt::format("; if it needs over {:.0f} s, raise --time-limit", placement.time_limit_s)
                : ""));
  return false;
}

Assignment::Assignment(OpenSensors open_sensors) : open_sensors_(std::move(open_sensors)) {
  for (const os::Message& job : os::decode(os::read_standard_input()))
    job_ = std::make_unique<Json>(from_message(job));
  if (!job_) throw InputError("the worker was given no job", "run warpmark itself");
}

Assignment::~Assignment() = default;

std::string Assignment::kind() const { return job_->at("kind"); }
const Json& Assignment::request() const { return job_->at("request"); }

measure::Instruments Assignment::instruments(measure::Timer timer) const {
  return {job_->at("depth"), std::move(timer), open_sensors_};
}

Backend& Assignment::backend() {
  if (!backend_) {
    backend_ = load_backend(
        job_->at("module").get<std::string>(),
        {.name = job_->at("backend"), .device = job_->at("device"), .threads = job_->at("threads")});
  }
  return *backend_;
}

Progress Assignment::progress() const {
  struct Sent {
    std::string stage;
    std::chrono::steady_clock::time_point time;
  };
  return [last = std::make_shared<Sent>()](std::string_view stage, std::size_t done, std::size_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (stage == last->stage && now - last->time < std::chrono::milliseconds(200)) return;
    *last = {std::string(stage), now};
    send({{"stage", stage}, {"done", done}, {"total", total}});
  };
}

void Assignment::send_result(const Json& result) { send({{"result", result}}); }

void attempt(const Backend& backend, Row& row, const std::function<void()>& work) {
  row.facts = backend.facts();
  try {
    work();
  } catch (const Unsupported& refusal) {
    row.refuse(refusal.what());
  }
}

int serve(const OpenSensors& open_sensors, const std::function<void(Assignment&)>& job) {
  const auto report = [](const std::exception& error, ExitStatus status) {
    Json message{{"error", error.what()}, {"status", status}};
    if (const auto* fault = dynamic_cast<const DeviceFault*>(&error))
      message.update({{"cuda_error", fault->cuda_error}, {"kernel", fault->kernel}});
    send(message);
  };
  try {
    Assignment assignment(open_sensors);
    job(assignment);
    return 0;
  } catch (const Error& error) {
    report(error, error.status());
  } catch (const std::bad_alloc&) {
    const InputError error("out of memory", "use a smaller size, or free some memory");
    report(error, error.status());
  } catch (const std::exception& error) {
    report(error, ExitStatus::check_failed);
  }
  return 1;
}

}  // namespace warpmark::worker
