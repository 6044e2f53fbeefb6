#include <nanobind/stl/string.h>

#include "arguments.h"
#include "results.h"
#include "russet/internal/calibration.h"
#include "russet/internal/reports.h"
#include "russet/internal/text.h"
#include "russet/russet.h"

// Each command takes a dict of the arguments of its function in python/russet. Paths and samples
// are taken first, and the rest are the fields of its options.

namespace russet::python {
namespace {

/// Calls `work` on arguments that have been read, without the GIL.
template <typename Work, typename... Values>
nb::object call(const Work& work, const Values&... values) {
  auto result = [&] {
    const WithoutGil released;
    return work(values...);
  }();
  return to_python(result);
}

SampleSource& needed(SampleSource* samples) {
  if (samples != nullptr) return *samples;
  throw Error(ErrorCode::bad_argument, "samples must be a path or an iterable, not None");
}

/// Binds `work(model, samples, options)`.
template <typename Options, typename Work>
void bind_reader(nb::module_& module, const char* name, Work work) {
  module.def(
      name,
      [work](nb::handle given) {
        Arguments arguments(given);
        const std::string model = arguments.path("model");
        SampleSource* samples = arguments.samples();
        return call(work, model, samples, arguments.options<Options>());
      },
      kAwaited);
}

/// Binds `work(model, samples, second, options)`, where `second` names another path.
template <typename Options, typename Work>
void bind_with_path(nb::module_& module, const char* name, const char* second, Work work) {
  module.def(
      name,
      [work, second](nb::handle given) {
        Arguments arguments(given);
        const std::string model = arguments.path("model");
        SampleSource* samples = arguments.samples();
        const std::string path = arguments.path(second);
        return call(work, model, samples, path, arguments.options<Options>());
      },
      kAwaited);
}

/// Binds `work(model, text, options)`.
template <typename Options, typename Work>
void bind_on_text(nb::module_& module, const char* name, Work work) {
  module.def(
      name,
      [work](nb::handle given) {
        Arguments arguments(given);
        const std::string model = arguments.path("model");
        const auto text = arguments.get<Text>("text");
        return call(work, model, text, arguments.options<Options>());
      },
      kAwaited);
}

nb::object compare_on_text(nb::handle given) {
  Arguments arguments(given);
  const std::string a = arguments.path("model");
  const std::string b = arguments.path("other");
  const auto text = arguments.get<Text>("text");
  return call([](auto&... all) { return to_json(compare_text(all...)); }, a, b, text,
              arguments.options<CompareOptions>());
}

nb::object compress_on_text(nb::handle given) {
  Arguments arguments(given);
  const std::string model = arguments.path("model");
  const std::string output = arguments.path("output");
  const auto text = arguments.get<Text>("text");
  return call(compress_text, model, text, output, arguments.options<CompressOptions>());
}

nb::object replay_folder(nb::handle given) {
  Arguments arguments(given);
  const std::string folder = arguments.path("folder");
  return call(replay_parity, folder, arguments.options<ReplayOptions>());
}

/// Binds `work(model)`.
template <typename Work>
void bind_query(nb::module_& module, const char* name, Work work) {
  module.def(
      name, [work](nb::handle given) { return call(work, Arguments(given).path("model")); },
      kAwaited);
}

nb::list extract_partitions(nb::handle given) {
  Arguments arguments(given);
  const std::string program = arguments.path("program");
  const std::string folder = arguments.path("output");
  const auto options = arguments.options<ExtractOptions>();
  std::vector<ExtractedPartition> partitions;
  {
    const WithoutGil released;
    partitions = extract(program, folder, options);
  }
  nb::list rows;
  for (const auto& [name, path, function] : partitions) {
    rows.append(nb::make_tuple(name, nb::bytes(path.data(), path.size()), function));
  }
  return rows;
}

nb::object merge_files(nb::handle inputs, nb::handle output, bool force) {
  std::vector<std::string> paths;
  read("inputs", inputs, paths);
  return call(merge_statistics, paths, to_path(output), force);
}

nb::object cache_json(nb::handle action) {
  constexpr CacheInfo (Cache::*kActions[])() const = {&Cache::info, &Cache::prune, &Cache::clear};
  const auto chosen = kActions[read_choice("action", action, "info|prune|clear")];
  return call([&] { return to_json((Cache().*chosen)()); });
}

}  // namespace

void bind_commands(nb::module_& module) {
  bind_query(module, "inspect", [](auto& model) { return to_json(inspect(model)); });
  bind_query(module, "inspect_mil", inspect_mil);
  bind_query(module, "load_warning",
             [](auto& model) { return printable(load_warning(model).value_or("")); });

  bind_reader<BenchOptions>(module, "bench",
                            [](auto&... given) { return to_json(bench(given...)); });
  bind_reader<CheckOptions>(module, "check",
                            [](auto&... given) { return to_json(check(given...)); });
  bind_reader<PrepareOptions>(module, "prepare", prepare);
  bind_reader<RunOptions>(module, "run", [](auto& model, auto* samples, auto& options) {
    RunReport report = run(model, needed(samples), options);
    report.warning = printable(report.warning.value_or(""));
    return report;
  });

  bind_with_path<QuantizeOptions>(module, "quantize", "output", quantize);
  bind_with_path<QuantizeOptions>(module, "obstacle_to_saved_statistics", "output",
                                  [](auto& model, auto*, auto&, auto& options) {
                                    return obstacle_to_saved_statistics(model, options);
                                  });
  bind_with_path<CalibrateOptions>(module, "calibrate", "output",
                                   [](auto& model, auto* samples, auto& output, auto& options) {
                                     return calibrate(model, needed(samples), output, options);
                                   });
  bind_with_path<CompressOptions>(module, "compress", "output",
                                  [](auto&... given) { return compress(given...); });
  bind_with_path<FixOptions>(module, "fix", "output",
                             [](auto&... given) { return to_json(fix(given...)); });
  bind_with_path<CompareOptions>(module, "compare", "other",
                                 [](auto& a, auto* samples, auto& b, auto& options) {
                                   return to_json(compare(a, b, needed(samples), options));
                                 });

  bind_on_text<EvaluateOptions>(module, "evaluate_text",
                                [](auto&... given) { return evaluate(given...); });
  bind_reader<EvaluateOptions>(module, "evaluate", [](auto& model, auto* samples, auto& options) {
    return evaluate(model, needed(samples), options);
  });
  bind_on_text<CheckOptions>(module, "check_text",
                             [](auto&... given) { return to_json(check_text(given...)); });
  module.def("compare_text", compare_on_text, kAwaited);
  module.def("compress_text", compress_on_text, kAwaited);
  module.def("parse_size", [](const std::string& text) { return parse_size(text, "size"); });

  bind_with_path<RecordOptions>(module, "record_parity", "output",
                                [](auto& model, auto* samples, auto& output, auto& options) {
                                  return record_parity(model, needed(samples), output, options);
                                });
  module.def("replay_parity", replay_folder, kAwaited);
  module.def("extract", extract_partitions, kAwaited);
  module.def("merge_statistics", merge_files, kAwaited);
  module.def(
      "devices", [] { return call([] { return to_json(devices()); }); }, kAwaited);
  module.def("cache", cache_json, nb::arg("action").none(), kAwaited);
}

}  // namespace russet::python
