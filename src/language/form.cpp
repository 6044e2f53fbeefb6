#include "language/form.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "ir/stages.h"
#include "russet/internal/text.h"

namespace russet::language {
namespace {

const ir::Model& model_of(const Piece& piece) { return piece.edited ? *piece.edited : *piece.part; }

runtime::SessionOptions choosing(runtime::SessionOptions options, const Piece& piece) {
  options.function = piece.name;
  return options;
}

/// The values that the piece computes, less the versions of its states, since to show those would
/// be to copy a whole cache for each layer.
std::vector<bool> values_to_show(const ir::Function& function) {
  std::vector<bool> is_state(function.values.size());
  std::vector<bool> shown(function.values.size());
  for (const ir::ValueId id : function.body.inputs) {
    is_state[id] = function[id].type.kind == ir::TypeKind::state;
    shown[id] = !is_state[id];
  }
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    for (const ir::ValueId output : op.outputs) {
      ir::for_each_use(op, [&](ir::ValueId id) {
        if (is_state[id] && function[id].type.shape == function[output].type.shape) {
          is_state[output] = true;
        }
      });
      shown[output] = !is_state[output];
    }
    for (const ir::Block& block : op.blocks) {
      for (const ir::ValueId id : block.inputs) shown[id] = true;
    }
  });
  return shown;
}

runtime::Watch watch_piece(const Piece& piece, const runtime::Watch& watch) {
  if (!watch) return {};
  return [&](const ir::Function& running) {
    const ir::Function& source = piece.edited ? *piece.function : running;
    std::vector<bool> shown = values_to_show(running);
    // The body that a head was cut from has shown its input already.
    if (piece.is_head && running.body.inputs != source.body.inputs) {
      shown[running.body.inputs[0]] = false;
    }
    std::vector<ir::ValueId> values = watch(source);
    std::erase_if(values, [&](ir::ValueId id) { return !shown[id]; });
    return values;
  };
}

/// Shows the values of a piece as those of the function that it came from.
class SourceObserver : public runtime::Observer {
 public:
  SourceObserver(const ir::Function* source, runtime::Observer* observer)
      : source_(source), observer_(observer) {}

  void observe(const ir::Function& /*piece*/, ir::ValueId value,
               const TensorView& tensor) override {
    observer_->observe(*source_, value, tensor);
  }

 private:
  const ir::Function* source_;
  runtime::Observer* observer_;
};

/// A program's own types tell more than its description, which has no flexible outputs.
Shape declared_shape(const Piece& piece, const Interface& interface, const std::string& name) {
  Shape shape;
  for (const FeatureDescription& output : interface.outputs) {
    if (output.name == name) shape = output.shape;
  }
  const auto look_in = [&](const ir::Function& function) {
    for (const ir::ValueId id : function.body.outputs) {
      if (function[id].name == name && function[id].type.ranked) shape = function[id].type.shape;
    }
  };
  const ir::Model& model = model_of(piece);
  if (const auto* program = std::get_if<ir::Program>(&model.body)) {
    look_in(ir::function_of(*program, interface));
  } else {
    ir::for_each_function(model,
                          [&](const std::string&, const ir::Function& each) { look_in(each); });
  }
  return shape;
}

/// `sizes`, with the leading axes that the input has besides.
template <typename T>
TensorView view_for(const FeatureDescription& input, const T* data, Shape sizes) {
  while (sizes.rank() < input.shape.rank()) sizes.insert(0, 1);
  return TensorView::row_major(data, kDTypeOf<T>, sizes);
}

/// `count` rows of `width`, with the last repeated to make `length`. Zeros could give a NaN in a
/// norm, which no mask would keep out of later results.
template <typename T>
const T* padded(const T* rows, int64_t count, int64_t length, int64_t width, std::vector<T>& room) {
  if (count == length) return rows;
  room.resize(length * width);
  for (int64_t i = 0; i < length; ++i) {
    std::copy_n(rows + std::min(i, count - 1) * width, width, room.data() + i * width);
  }
  return room.data();
}

}  // namespace

Form::Form(Piece piece, int64_t sliding_window, runtime::SessionOptions options,
           const runtime::Watch& watch)
    : piece_(std::move(piece)),
      sliding_window_(sliding_window),
      session_(model_of(piece_), choosing(std::move(options), piece_), watch_piece(piece_, watch)) {
  for (const NamedRole& input : piece_.inputs) add_input(input);
  require(lengths_.largest() > 0, "no number of tokens fits all the inputs");
  for (const std::string& output : piece_.outputs) add_output(output);
  if (has_states()) check_cache();
}

void Form::add_input(const NamedRole& named) {
  const std::vector<FeatureDescription>& all = session_.interface().inputs;
  const FeatureDescription& description = *std::find_if(
      all.begin(), all.end(), [&](const auto& each) { return each.name == named.name; });
  Input& input = inputs_.emplace_back(Input{named.role, &description});
  const Sizes last(description, -1);
  const Sizes next_to_last(description, -2);
  switch (named.role) {
    case Role::tokens:
    case Role::positions: return lengths_.intersect(last);
    case Role::hidden:
      if (!last.is_fixed() || last.largest() < 2) {
        fail(ErrorCode::unsupported, "the hidden states '{}' must be [1, tokens, width], not {}",
             named.name, format_shapes(description));
      }
      input_width_ = last.largest();
      return lengths_.intersect(next_to_last);
    case Role::sliding_mask:
      if (sliding_window_ == 0) {
        fail(ErrorCode::unsupported,
             "the window of '{}' is unclear; name the model in a YAML file, with 'sliding_window'",
             named.name);
      }
      [[fallthrough]];
    case Role::causal_mask:
      // A model without states that takes one row for all its tokens adds the triangle itself.
      input.has_one_row = next_to_last.largest() == 1 && !has_states();
      if (!input.has_one_row) lengths_.intersect(next_to_last);
      input.keys = last;
      break;
    case Role::padding_mask: input.keys = last; break;
    case Role::update_mask:
      lengths_.intersect(last);
      input.keys = next_to_last;
      break;
    default: return;
  }
  most_keys_ = std::min(most_keys_, input.keys.largest());
}

void Form::add_output(const std::string& name) {
  const Shape declared = declared_shape(piece_, session_.interface(), name);
  Output output{Shape::filled(declared.rank(), 1), declared.rank() - 1};
  while (output.width_axis >= 0 && declared[output.width_axis] == 1) --output.width_axis;
  if (output.width_axis < 0 || declared[output.width_axis] < 1) {
    fail(ErrorCode::unsupported, "the output '{}' must be [1, tokens, a fixed size], not {}", name,
         declared);
  }
  output.shape[output.width_axis] = declared[output.width_axis];
  for (int axis = 0; axis < output.width_axis; ++axis) {
    if (declared[axis] != 1) output.row_axis = axis;
  }
  const Gives gives = output.row_axis >= 0 || lengths_.largest() == 1 ? Gives::all : Gives::last;
  require(outputs_.empty() || gives == gives_, "the parts of the logits differ in their lengths");
  gives_ = gives;
  width_ += declared[output.width_axis];
  outputs_.push_back(output);
}

void Form::check_cache() {
  const auto has = [&](Role role) {
    return std::any_of(inputs_.begin(), inputs_.end(),
                       [&](const Input& input) { return input.role == role; });
  };
  const auto mask = std::find_if(inputs_.begin(), inputs_.end(), [](const Input& input) {
    return input.role == Role::causal_mask && input.keys.is_fixed();
  });
  if (mask == inputs_.end()) return;
  if (!has(Role::start) && !has(Role::positions) && !has(Role::update_mask)) {
    fail(ErrorCode::unsupported,
         "it is unclear where tokens go in the cache: '{}' has a fixed width, and no input has the "
         "role 'positions', 'start' or 'update_mask'",
         mask->description->name);
  }
  const std::vector<FeatureDescription>& states = session_.interface().states;
  overwrites_padding_ = std::all_of(states.begin(), states.end(), [&](const auto& state) {
    return std::count(state.shape.begin(), state.shape.end(), most_keys_) > 0;
  });
}

void Form::fill_causal_mask(const Input& input, int64_t first, int64_t count, int64_t keys,
                            std::vector<float>& mask) const {
  const bool adds = is_float(input.description->dtype);
  mask.resize(count * keys);
  std::fill(mask.begin(), mask.end(), adds ? -INFINITY : 0);
  const int64_t window = input.role == Role::sliding_mask ? sliding_window_ : kEndless;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t end = first + i + 1;
    float* row = mask.data() + i * keys;
    std::fill(row + std::max<int64_t>(0, end - window), row + end, adds ? 0 : 1);
  }
}

TensorView Form::make_input(const Input& input, const Rows& rows, int64_t length,
                            std::vector<int32_t>& integers, std::vector<float>& floats) const {
  const FeatureDescription& description = *input.description;
  const int64_t keys = input.keys.at_least(rows.position + length);
  require(keys > 0, "'{}' cannot cover {} tokens", description.name, rows.position + length);
  switch (input.role) {
    case Role::tokens:
      return view_for(description, padded(rows.tokens, rows.count, length, 1, integers), {length});
    case Role::hidden:
      return view_for(description, padded(rows.hidden, rows.count, length, input_width_, floats),
                      {length, input_width_});
    case Role::positions:
    case Role::start:
      integers.resize(input.role == Role::start ? 1 : length);
      std::iota(integers.begin(), integers.end(), static_cast<int32_t>(rows.position));
      return view_for(description, integers.data(), {std::ssize(integers)});
    case Role::padding_mask:
      integers.resize(keys);
      for (int64_t i = 0; i < keys; ++i) integers[i] = i < rows.position + rows.count ? 1 : 0;
      return view_for(description, integers.data(), {keys});
    case Role::update_mask:
      floats.resize(keys * length);
      std::fill(floats.begin(), floats.end(), 0);
      for (int64_t i = 0; i < rows.count; ++i) floats[(rows.position + i) * length + i] = 1;
      return view_for(description, floats.data(), {keys, length});
    default:
      const int64_t count = input.has_one_row ? 1 : length;
      const int64_t first = rows.position + (input.has_one_row ? rows.count - 1 : 0);
      fill_causal_mask(input, first, count, keys, floats);
      return view_for(description, floats.data(), {count, keys});
  }
}

const ir::Function& Form::function() const {
  if (piece_.function == nullptr) {
    throw Error(ErrorCode::unsupported, "a pipeline cannot be taken apart layer by layer on text",
                {.file = path()});
  }
  return piece_.edited ? std::get<ir::Program>(piece_.edited->body).functions[0] : *piece_.function;
}

void Form::make_inputs(const Rows& rows, int64_t length, Scratch& scratch) const {
  if (scratch.floats.size() < inputs_.size()) {
    scratch.floats.resize(inputs_.size());
    scratch.integers.resize(inputs_.size());
  }
  scratch.inputs.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    scratch.inputs.push_back(
        {inputs_[i].description->name,
         make_input(inputs_[i], rows, length, scratch.integers[i], scratch.floats[i])});
  }
}

void Form::run(const Rows& rows, int64_t length, float* result, Scratch& scratch,
               runtime::RunContext context) const {
  make_inputs(rows, length, scratch);
  scratch.outputs.clear();
  for (size_t i = 0; result != nullptr && i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    auto view = MutableTensorView::row_major(result, DType::fp32, output.shape);
    if (output.row_axis >= 0) view.shape[output.row_axis] = length;
    for (int axis = 0; axis < output.width_axis; ++axis) view.strides[axis] = width_;
    scratch.outputs.push_back({piece_.outputs[i], view});
    result += output.shape[output.width_axis];
  }
  SourceObserver observer(piece_.function, context.observer);
  if (piece_.edited && context.observer != nullptr) context.observer = &observer;
  session_.run(scratch.inputs, scratch.outputs, context);
}

}  // namespace russet::language
