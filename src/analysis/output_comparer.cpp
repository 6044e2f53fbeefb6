#include "analysis/output_comparer.h"

#include <algorithm>

#include "base/fail.h"
#include "ir/sequences.h"

namespace russet::analysis {
namespace {

constexpr size_t kDisagreementsKept = 5;

/// "'image', 'mask'", sorted.
template <typename Item>
std::string list_of(const std::vector<Item>& items, std::string Item::*name) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Item& item : items) names.emplace_back(item.*name);
  std::sort(names.begin(), names.end());
  std::string text;
  for (const std::string_view each : names) {
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", each);
  }
  return text == "''" || text.empty() ? "none" : text;
}

template <typename Item>
void check_same(std::string_view what, const std::vector<Item>& a, const std::vector<Item>& b,
                std::string Item::*name) {
  if (list_of(a, name) == list_of(b, name)) return;
  fail(ErrorCode::bad_argument, "the models have different {}: the first has {}, and the second {}",
       what, list_of(a, name), list_of(b, name));
}

void check_interfaces(const ir::Model& a, const ir::Model& b, const std::string& function) {
  const auto check = [&](const std::string& name) {
    const auto interface_of = [&](const ir::Model& model) {
      return at_place({.file = model.path}, [&] { return model.description.interface_of(name); });
    };
    const Interface first = interface_of(a);
    const Interface second = interface_of(b);
    check_same("inputs", first.inputs, second.inputs, &FeatureDescription::name);
    check_same("outputs", first.outputs, second.outputs, &FeatureDescription::name);
  };
  if (!function.empty()) return check(function);
  check_same("named functions", a.description.interfaces, b.description.interfaces,
             &Interface::function);
  for (const Interface& interface : a.description.interfaces) check(interface.function);
}

/// B's scores for A's labels, with 0 for those that it lacks. Nothing if it has none of them.
template <typename Label>
std::optional<std::vector<double>> scores_for(const std::vector<Label>& labels, const Scores& b) {
  const auto* own = std::get_if<std::vector<Label>>(&b.labels);
  if (own == nullptr) return std::nullopt;
  std::map<Label, double> by_label;
  for (size_t i = 0; i < own->size(); ++i) by_label.emplace((*own)[i], b.values[i]);
  if (std::ranges::none_of(labels, [&](auto& label) { return by_label.contains(label); }))
    return std::nullopt;
  std::vector<double> values(labels.size());
  std::ranges::transform(labels, values.begin(), [&](auto& label) { return by_label[label]; });
  return values;
}

/// `b`, with any scores in the order of A's labels.
Feature made_comparable(const std::string& name, const Feature& a, const Feature& b) {
  // A NeuralNetwork's double is an array of one in the ML Program that it becomes.
  if (const auto* array = std::get_if<Tensor>(&b);
      array && array->count() == 1 && std::holds_alternative<double>(a)) {
    return array->as(DType::fp64).values<double>()[0];
  }
  if (a.index() != b.index()) {
    fail(ErrorCode::bad_argument, "the output '{}' is of a different kind in each model", name);
  }
  const auto* scores = std::get_if<Scores>(&a);
  if (scores == nullptr || scores->labels == std::get<Scores>(b).labels) return b;
  const auto values = std::visit(
      [&](auto& labels) { return scores_for(labels, std::get<Scores>(b)); }, scores->labels);
  if (values) return Scores{scores->labels, *values};
  fail(ErrorCode::bad_argument, "the output '{}' has different labels in each model", name);
}

/// The number of classes if the tensor may hold logits, and otherwise 0: floats of rank 3 at most,
/// with the classes last, or [batch, classes, 1, 1].
int64_t classes_of(const Tensor& tensor) {
  Shape shape = tensor.shape();
  if (shape.rank() == 4 && shape[2] == 1 && shape[3] == 1) shape = shape.slice(0, 2);
  const bool fits = is_float(tensor.dtype()) && shape.rank() >= 1 && shape.rank() <= 3;
  return fits && shape.back() > 1 ? shape.back() : 0;
}

size_t index_of_best(std::span<const double> scores) {
  return std::max_element(scores.begin(), scores.end()) - scores.begin();
}

std::string text_of(const std::string& label) { return label; }
std::string text_of(int64_t label) { return std::to_string(label); }

/// What an output chooses: a label, or an index for each row of logits.
std::vector<std::string> choices_of(const Feature& feature) {
  if (const auto* label = std::get_if<std::string>(&feature)) return {*label};
  if (const auto* label = std::get_if<int64_t>(&feature)) return {text_of(*label)};
  if (const auto* scores = std::get_if<Scores>(&feature); scores && !scores->values.empty()) {
    const size_t best = index_of_best(scores->values);
    return {std::visit([&](const auto& labels) { return text_of(labels[best]); }, scores->labels)};
  }
  const auto* tensor = std::get_if<Tensor>(&feature);
  const int64_t classes = tensor != nullptr ? classes_of(*tensor) : 0;
  if (classes == 0) return {};
  const Tensor logits = tensor->as(DType::fp64);
  std::vector<std::string> indices;
  for (int64_t first = 0; first < logits.count(); first += classes) {
    indices.push_back(
        std::to_string(index_of_best(logits.values<double>().subspan(first, classes))));
  }
  return indices;
}

}  // namespace

OutputComparer::OutputComparer(const ir::Model& a, const ir::Model& b,
                               const runtime::SessionOptions& options)
    : description_(a.description), a_(a, options), b_(b, options) {
  check_interfaces(a, b, options.function);
}

std::pair<OutputsByFunction, OutputsByFunction> OutputComparer::add(
    const Sample& sample, const ProgressCallback& callback, const Progress& progress) {
  OutputsByFunction of_a = a_.run(sample, nullptr, callback, progress);
  OutputsByFunction of_b = b_.run(sample, nullptr, callback, progress);
  for (const auto& [function, outputs] : of_a) {
    if (!of_b.contains(function)) {
      fail(ErrorCode::bad_data, "{} fits the function '{}' in the first model only", sample.name,
           function);
    }
    const Interface& interface = description_.interface_of(function);
    const Features others = ir::with_collections_as_text(of_b.at(function), interface);
    for (const auto& [name, expected] : ir::with_collections_as_text(outputs, interface)) {
      const Feature actual = made_comparable(name, expected, others.at(name));
      tallies_[{function, name}].add(sample.name, expected, actual);
    }
  }
  return {std::move(of_a), std::move(of_b)};
}

void OutputComparer::Tally::note_numbers(const Feature& a) {
  const std::optional<Tensor> given = least < most ? std::nullopt : numbers_of(a);
  if (!given) return;
  const Tensor wide = given->as(DType::fp64);
  numbers += wide.count();
  for (const double value : wide.values<double>()) {
    if (std::isfinite(value))
      std::tie(least, most) = std::pair(std::min(least, value), std::max(most, value));
  }
}

std::string_view OutputComparer::Tally::lack() const {
  if (least < most || difference.agreement()) return {};
  if (least > most) return numbers == 0 ? "empty" : "not finite";
  return numbers > 1 || least == 0 ? "constant" : "";
}

void OutputComparer::Tally::add(const std::string& sample, const Feature& a, const Feature& b) {
  difference.add(a, b);
  note_numbers(a);
  if (difference.shapes_differ()) return;
  const std::vector<std::string> first = choices_of(a);
  const std::vector<std::string> second = choices_of(b);
  if (first.size() != second.size()) return;  // Only one of the two holds floats.
  choices += std::ssize(first);
  for (size_t i = 0; i < first.size(); ++i) equal_choices += first[i] == second[i] ? 1 : 0;

  // A classifier's scores would only repeat what its label says.
  const bool worth_listing = first.size() == 1 && !std::holds_alternative<Scores>(a);
  if (worth_listing && first != second && disagreements.size() < kDisagreementsKept) {
    disagreements.push_back({sample, first[0], second[0]});
  }
}

std::vector<OutputComparison> OutputComparer::outputs() const {
  std::vector<OutputComparison> outputs;
  for (const auto& [key, tally] : tallies_) {
    OutputComparison& output = outputs.emplace_back(OutputComparison{
        key.first, key.second, tally.difference.distance(), tally.difference.shapes_differ()});
    output.no_evidence = tally.lack();
    if (tally.choices == 0 || output.shapes_differ) continue;
    output.top1_agreement =
        static_cast<double>(tally.equal_choices) / static_cast<double>(tally.choices);
    output.disagreements = tally.disagreements;
  }
  return outputs;
}

}  // namespace russet::analysis
