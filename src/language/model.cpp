#include "language/model.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/suggest.h"
#include "formats/model_file.h"
#include "language/pieces.h"

namespace russet::language {
namespace {

bool has_function(const ir::Model& model, std::string_view name) {
  const std::vector<Interface>& all = model.description.interfaces;
  return std::any_of(all.begin(), all.end(),
                     [&](const auto& each) { return each.function == name; });
}

int64_t sliding_window_of(const Layout& layout, const ir::Model& model) {
  int32_t window = 0;
  const auto& metadata = model.description.metadata.user_defined;
  if (const auto found = metadata.find("co.huggingface.exporters.sliding_window");
      found != metadata.end()) {
    std::from_chars(found->second.data(), found->second.data() + found->second.size(), window);
  }
  return layout.sliding_window > 0 ? layout.sliding_window : std::max(window, 0);
}

void check_named_roles(const Parts& parts) {
  std::vector<std::string_view> names;
  for (const ir::Model& model : parts.models) {
    for (const Interface& interface : model.description.interfaces) {
      for (const FeatureDescription& input : interface.inputs) names.push_back(input.name);
      for (const FeatureDescription& output : interface.outputs) names.push_back(output.name);
    }
  }
  for (const NamedRole& named : parts.layout.roles) {
    require_argument(std::find(names.begin(), names.end(), named.name) != names.end(),
                     "'roles' names '{}', which is no input or output; {}", named.name,
                     suggest(named.name, names));
  }
}

}  // namespace

Parts::Parts(const std::string& path, const ProgressCallback& progress)
    : layout(read_layout(path)) {
  for (const std::string& part : layout.parts) {
    models.push_back(formats::read_model(part, {}, progress));
  }
}

Parts::Parts(ir::Model only) : layout{.file = only.path, .parts = {only.path}} {
  models.push_back(std::move(only));
}

Model::Model(const Parts& parts, const runtime::SessionOptions& options,
             const runtime::Watch& watch)
    : path_(parts.layout.file), is_watched_(watch != nullptr) {
  at_place({.file = path_}, [&] {
    check_named_roles(parts);
    require_argument(options.function.empty() || parts.models.size() == 1,
                     "a function cannot be chosen in a model of several parts");
    Standing standing;
    for (size_t i = 0; i < parts.models.size(); ++i) {
      standing.is_first = i == 0;
      standing.is_last = i + 1 == parts.models.size();
      at_place({.file = parts.models[i].path},
               [&] { add_part(parts, i, standing, options, watch); });
    }
    join_stages();
    find_context(parts.layout);
  });
}

void Model::add_part(const Parts& parts, size_t index, Standing& standing,
                     const runtime::SessionOptions& options, const runtime::Watch& watch) {
  const ir::Model& part = parts.models[index];
  const NamedRoles& roles = parts.layout.roles;
  const int64_t window = sliding_window_of(parts.layout, part);
  const auto add_form = [&](Piece piece) {
    return at_place({.function = piece.name},
                    [&] { return &forms_.emplace_back(std::move(piece), window, options, watch); });
  };
  const auto offers = [&](std::string_view name) {
    return options.function.empty() && has_function(part, name);
  };

  Pieces pieces =
      cut_into_pieces(part, offers("infer") ? "infer" : options.function, roles, standing);
  std::string handed;
  if (pieces.body) {
    handed = pieces.body->outputs[0];
    std::optional<Piece> prefill;
    if (offers("prefill") && pieces.body->name != "prefill") {
      prefill = prefill_for(*pieces.body, "prefill", roles, standing);
    }
    Stage stage{.uses = {{add_form(std::move(*pieces.body))}},
                .states = parts.layout.shares_states ? 0 : index};
    if (prefill) stage.uses.push_back({add_form(std::move(*prefill))});
    // Past its sliding window, a cache is shifted by a function of its own.
    if (offers("infer_rotate") && window > 0) {
      for (Stage::Use& use : stage.uses) use.end = window;
      Pieces rotating = cut_into_pieces(part, "infer_rotate", roles, standing);
      require(rotating.body.has_value(), "'infer_rotate' is unlike 'infer'");
      stage.uses.push_back({add_form(std::move(*rotating.body)), window});
    }
    stages_.push_back(std::move(stage));
  }
  if (pieces.head) stages_.push_back({.uses = {{add_form(std::move(*pieces.head))}}});
  standing.handed = handed;
}

void Model::join_stages() {
  has_states_ = std::any_of(forms_.begin(), forms_.end(), std::mem_fn(&Form::has_states));
  int64_t width = 0;
  for (Stage& stage : stages_) {
    const Form& step = *stage.uses[0].form;
    stage.attends = has_states_ ? step.has_states()
                                : !step.is_head() && (width == 0 || step.lengths().largest() > 1);
    for (const Stage::Use& use : stage.uses) {
      const Form& form = *use.form;
      at_place({.file = form.path(), .function = form.session().interface().function}, [&] {
        require(form.input_width() == width,
                "it takes hidden states of width {}, but the part before it gives {}",
                form.input_width(), width);
        require(form.gives() == Form::Gives::none || form.width() == step.width(),
                "its results have the width {}, but those of the part's other function have {}",
                form.width(), step.width());
      });
    }
    width = stage.width();
  }
}

void Model::find_context(const Layout& layout) {
  for (const Stage& stage : stages_) {
    if (!stage.attends) continue;
    const Form& step = *stage.uses[0].form;
    context_ = std::min(context_, step.most_keys());
    // With no mask, swift-transformers' convention is that the tokens' range is the context.
    const bool by_length = step.most_keys() == kEndless && layout.context == 0;
    if (!has_states_ || (by_length && !step.lengths().is_fixed())) {
      context_ = std::min(context_, step.lengths().largest());
    }
  }
  require(layout.context <= context_ || layout.sliding_window > 0,
          "the context is given as {} tokens, but the model holds only {}", layout.context,
          context_);
  if (layout.context > 0) context_ = std::min(context_, layout.context);
  if (context_ == kEndless && layout.context == 0) {
    fail(ErrorCode::unsupported,
         "the length of the context is unclear; name the model in a YAML file, with 'context'");
  }
}

}  // namespace russet::language
