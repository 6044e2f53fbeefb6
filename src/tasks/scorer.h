#pragma once

#include <memory>
#include <set>

#include "data/labels/labels.h"
#include "russet/evaluate.h"
#include "tasks/meaning.h"

namespace russet::tasks {

/// Adds up how well a model's answers match their labels.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// `entry` is that of the sample's label, or nothing for an image with no objects. A prediction
  /// with a flaw is all wrong. Returns false if the sample cannot be scored.
  virtual bool add(std::optional<size_t> entry, const Sample& sample,
                   const Prediction& prediction) = 0;
  /// Sets the figures, the classes and the confusions. Some sample must have been scored.
  virtual void finish(TaskReport& report) const = 0;

  /// The labels that match no class, with how often each was met.
  const std::map<std::string, int64_t>& unknown_labels() const { return unknown_; }

 protected:
  void note_unknown(const std::string& label) { ++unknown_[label]; }

 private:
  std::map<std::string, int64_t> unknown_;
};

// The arguments of these must outlive the result.

std::unique_ptr<Scorer> make_label_scorer(const data::LabelList& labels, const Classes& classes);
std::unique_ptr<Scorer> make_number_scorer(const data::LabelList& labels);
std::unique_ptr<Scorer> make_mask_scorer(const data::MaskLabels& labels, const Classes& classes);
std::unique_ptr<Scorer> make_box_scorer(const data::BoxLabels& labels, const Classes& classes);

}  // namespace russet::tasks
