#include "check/repair.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "check/keep_in_fp32.h"
#include "ir/stages.h"

namespace russet::rules {
namespace {

using Search = std::unique_ptr<analysis::BadValueSearch>;

/// Null if there are no samples.
Search search_samples(const ir::Model& model, Precision precision, const RepairOptions& options) {
  if (options.samples.empty()) return nullptr;
  runtime::SessionOptions model_options = options.model;
  model_options.precision = precision;
  auto search = std::make_unique<analysis::BadValueSearch>(model, model_options);
  Progress progress{"checking", 0, std::ssize(options.samples)};
  for (const Sample& sample : options.samples) {
    search->run(sample, options.progress, progress);
    ++progress.done;
  }
  return search;
}

/// One pass over a model. Rules read the model as it was, and rewrite a copy.
class Round {
 public:
  Round(const ir::Model& model, const Checker& checker, const RepairOptions& options)
      : model_(model),
        checker_(checker),
        options_(options),
        search_(search_samples(model, Precision::strict, options)),
        result_(model) {
    for (Hit& hit : checker.find(model, search_.get())) attempts_.push_back({std::move(hit)});
    ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
      originals_[label] = &function;
    });
  }

  /// Appends the repaired findings to `report.changed`, and replaces `report.remaining` with the
  /// rest.
  ir::Model run(FixReport& report) && {
    rewrite_stages();
    rewrite_ops();
    // fp32 is slower, so it is the last resort: another rewrite may remove the overflow.
    if (std::none_of(attempts_.begin(), attempts_.end(), [](auto& it) { return it.repaired; })) {
      widen_overflows();
    }
    report.remaining.clear();
    for (Attempt& attempt : attempts_) {
      (attempt.repaired ? report.changed : report.remaining)
          .push_back({std::move(attempt.hit.finding), std::move(attempt.outcome)});
    }
    return std::move(result_);
  }

 private:
  struct Attempt {
    Hit hit;
    bool repaired = false;
    std::string outcome = "no rewrite is safe";
  };

  /// Calls `rewrite`, which throws if it cannot repair this case. Returns whether it succeeded.
  bool try_rewrite(Attempt& attempt, FunctionRef<void()> rewrite) const {
    if (attempt.hit.finding.confidence < options_.min_confidence) {
      attempt.outcome = "the rule is not sure enough";
      return false;
    }
    try {
      attempt.outcome = attempt.hit.rule->remedy;
      rewrite();
      attempt.repaired = true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::bad_model) throw;
      attempt.outcome = error.message();
    }
    return attempt.repaired;
  }

  void rewrite_stages() {
    ir::edit_each_stage(result_, [&](const std::string& label, ir::Model& stage) {
      for (Attempt& attempt : attempts_) {
        const auto rewrite = attempt.hit.rule->rewrite_stage;
        if (rewrite == nullptr || attempt.hit.finding.function != label) continue;
        ir::Model copy = stage;
        if (try_rewrite(attempt, [&] { rewrite({stage, checker_.target()}, copy); })) {
          stage = std::move(copy);
        }
      }
    });
  }

  void rewrite_ops() {
    ir::edit_each_function(result_, [&](const std::string& label, ir::Function& function) {
      std::multimap<const ir::Operation*, Attempt*> by_op;
      for (Attempt& attempt : attempts_) {
        if (attempt.hit.rule->rewrite_op != nullptr && attempt.hit.finding.function == label) {
          by_op.emplace(attempt.hit.op, &attempt);
        }
      }
      if (by_op.empty()) return;
      const Graph graph(*originals_.at(label), search_.get());
      replace_ops(graph.function, function, [&](const ir::Operation& op, Rewriter& rewriter) {
        const auto [first, last] = by_op.equal_range(&op);
        return std::any_of(first, last, [&](const auto& entry) {
          rewriter.reset();
          Attempt& attempt = *entry.second;
          return try_rewrite(attempt,
                             [&] { attempt.hit.rule->rewrite_op(Site(graph, op), rewriter); });
        });
      });
    });
  }

  void widen_overflows() {
    Search exact;
    ir::edit_each_function(result_, [&](const std::string& label, ir::Function& function) {
      std::optional<std::string> widened;
      for (Attempt& attempt : attempts_) {
        if (attempt.hit.rule->id != kOverflowRule || attempt.hit.finding.function != label)
          continue;
        if (!exact) exact = search_samples(model_, Precision::fp32, options_);
        if (!widened) widened = keep_in_fp32(Graph(*originals_.at(label), exact.get()), function);
        attempt.repaired = !widened->empty();
        attempt.outcome = attempt.repaired ? "keep in fp32: " + *widened
                                           : "no op that could be kept in fp32 removes it";
      }
    });
  }

  const ir::Model& model_;
  const Checker& checker_;
  const RepairOptions& options_;
  const Search search_;
  ir::Model result_;
  std::vector<Attempt> attempts_;
  std::map<std::string, const ir::Function*> originals_;
};

}  // namespace

FixReport repair(ir::Model& model, const Checker& checker, const RepairOptions& options) {
  // A bad value hides the faults downstream of it, so a deep model may need many rounds.
  constexpr int kMaxRounds = 1000;
  FixReport report;
  for (int round = 0; round < kMaxRounds; ++round) {
    const size_t before = report.changed.size();
    ir::Model result = Round(model, checker, options).run(report);
    if (report.changed.size() == before) return report;
    model = std::move(result);
  }
  fail(ErrorCode::unsupported, "the rule '{}' matches its own rewrite; silence it",
       report.changed.back().finding.rule);
}

}  // namespace russet::rules
