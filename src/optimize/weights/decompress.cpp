#include "optimize/weights/decompress.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "cpu/coding/conversion.h"
#include "runtime/folding_scope.h"
#include "runtime/validate.h"

namespace russet::optimize {
namespace {

/// A function with only the ops of another that store something, and the same value ids.
ir::Function stored_part(const ir::Function& function) {
  ir::Function part = {function.name, function.opset, function.values};
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    if (op.is_const() || op.is_constexpr()) part.body.operations.push_back(op);
  });
  runtime::validate(part);
  return part;
}

/// Computes compressed values, and outlives the edits to their function.
class Decoder {
 public:
  Decoder(const ir::Function& function, backend::Backend& backend)
      : function_(stored_part(function)),
        uses_(function_),
        pool_(backend.pool()),
        scope_(function_, uses_, Precision::strict, backend) {}

  Shape shape(ir::ValueId id) const { return scope_.shape(id); }
  Tensor value(ir::ValueId id) const {
    return cpu::converted(scope_.value(id), function_[id].type.dtype, pool_);
  }

 private:
  ir::Function function_;
  ir::UseDef uses_;
  ThreadPool& pool_;
  runtime::FoldingScope scope_;
};

}  // namespace

void decompress(ir::Function& function, const Recipe& recipe, backend::Backend& backend,
                const Recorder& recorder) {
  const auto decoder = std::make_shared<const Decoder>(function, backend);
  const ir::UseDef uses(function);
  ir::edit_each_op(function.body, [&](ir::Operation& op) {
    if (!op.is_constexpr() || op.outputs.size() != 1) return;
    const ir::ValueId weight = op.outputs[0];
    std::vector<const ir::Operation*> readers;
    for (const ir::Operation* reader : uses.consumers(weight)) {
      if (!reader->is_constexpr()) readers.push_back(reader);
    }
    if (uses.is_returned(weight)) readers.push_back(&op);
    const bool is_wanted =
        std::all_of(readers.begin(), readers.end(), [&](const ir::Operation* reader) {
          return for_weight(recipe.decompress, function, uses, weight, *reader);
        });
    for (const ir::Operation* reader : readers) {
      is_wanted ? recorder.done(*reader, Step::decompress, "decompressed")
                : recorder.skipped(*reader, Step::decompress, kSkippedBySettings);
    }
    // An op that only feeds other constexpr ops is removed as dead once they are expanded.
    if (!is_wanted || readers.empty()) return;
    function[weight].constant.emplace(function[weight].type.dtype, decoder->shape(weight),
                                      [decoder, weight] { return decoder->value(weight); });
    op.type = "const";
    op.inputs.clear();
  });
  ir::remove_dead_ops(function);
}

}  // namespace russet::optimize
