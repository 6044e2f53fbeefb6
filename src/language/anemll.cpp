#include "language/anemll.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/paths.h"

namespace russet::language {
namespace {

using formats::Yaml;

constexpr std::string_view kChunkMark = "_chunk_";

/// A model's name, with and without its extension. Folders are often shipped in the other form
/// than the one that their meta.yaml names.
struct PartName {
  std::string stem;
  std::string_view extension = ".mlmodelc";

  explicit PartName(std::string name) : stem(std::move(name)) {
    for (const std::string_view known : {".mlmodelc", ".mlpackage"}) {
      if (!stem.ends_with(known)) continue;
      stem.resize(stem.size() - known.size());
      extension = known;
    }
  }
};

class MetaFile {
 public:
  MetaFile(const Yaml& parameters, const std::string& folder)
      : parameters_(parameters), folder_(folder) {}

  int number(std::string_view key) const {
    const Yaml* value = parameters_.find(key);
    return value != nullptr ? value->integer(1) : 0;
  }

  std::string text(std::string_view key, std::string fallback = {}) const {
    const Yaml* value = parameters_.find(key);
    if (value == nullptr) return fallback;
    if (value->scalar.empty()) value->refuse_value("a name");
    return value->scalar;
  }

  /// The embeddings or the head, whose file lacks the table's suffix if it was left in fp16.
  std::string end_part(std::string_view key, std::string_view table_key) const {
    const PartName name = name_for(key, key, table_key);
    PartName plain = name;
    plain.stem.resize(std::min(plain.stem.rfind("_lut"), plain.stem.size()));
    return find(name) ? *find(name) : find(plain) ? *find(plain) : need(name, key);
  }

  std::vector<std::string> chunks() const {
    PartName name = name_for("ffn", "FFN_PF", "lut_ffn");
    int count = number("num_chunks");
    if (const size_t mark = name.stem.rfind(kChunkMark); mark != std::string::npos) {
      const size_t of = name.stem.find("of", mark);
      const Yaml total = {.kind = Yaml::Kind::scalar,
                          .key = "ffn's count of chunks",
                          .line = parameters_.line,
                          .scalar = of == std::string::npos ? "" : name.stem.substr(of + 2)};
      require(count == 0 || count == total.integer(1), "'num_chunks' is {}, but 'ffn' is '{}'",
              count, name.stem);
      count = total.integer(1);
      name.stem.resize(mark);
    } else if (count <= 1 && find(name)) {
      return {*find(name)};
    }
    if (count == 0) parameters_.refuse("'num_chunks' is missing from 'parameters'");
    std::vector<std::string> paths;
    for (int i = 1; i <= count; ++i) {
      PartName chunk = name;
      chunk.stem += fmt::format("{}{:02}of{:02}", kChunkMark, i, count);
      paths.push_back(need(chunk, fmt::format("chunk {} of {}", i, count)));
    }
    return paths;
  }

  std::string need(const PartName& name, std::string_view what) const {
    if (std::optional<std::string> path = find(name)) return *path;
    fail(ErrorCode::bad_model, "{}{} ({}) is missing from the folder, as a package and compiled",
         name.stem, name.extension, what);
  }

 private:
  /// Older files leave the names to be made from a prefix and the bits of a lookup table.
  PartName name_for(std::string_view key, std::string_view word, std::string_view table_key) const {
    if (parameters_.find(key) != nullptr) return PartName(text(key));
    std::string name = fmt::format("{}_{}", text("model_prefix", "llama"), word);
    const Yaml* bits = parameters_.find(table_key);
    if (bits != nullptr && !bits->scalar.empty() && !bits->is("none")) {
      name += "_lut" + bits->scalar.substr(0, bits->scalar.find(','));
    }
    return PartName(name);
  }

  std::optional<std::string> find(const PartName& name) const {
    for (const std::string_view extension : {name.extension, {".mlpackage"}, {".mlmodelc"}}) {
      std::string path = fmt::format("{}/{}{}", folder_, name.stem, extension);
      if (kind_of(path) != PathKind::missing) return path;
    }
    return std::nullopt;
  }

  const Yaml& parameters_;
  const std::string& folder_;
};

}  // namespace

Layout read_anemll(const Yaml& info, const std::string& folder) {
  const Yaml* parameters = info.find("parameters");
  if (parameters == nullptr || parameters->entries().empty()) {
    info.refuse("'model_info' has no 'parameters'");
  }
  const MetaFile meta(*parameters, folder);
  Layout layout{.shares_states = true,
                .context = meta.number("context_length"),
                .sliding_window = meta.number("sliding_window")};
  if (layout.context == 0) parameters->refuse("'context_length' is missing from 'parameters'");
  // The models say these themselves, so they are only checked.
  meta.number("batch_size");
  meta.number("split_lm_head");
  // Past its window such a model needs functions that lie in other files.
  const Yaml* split_rotate = parameters->find("split_rotate");
  if (split_rotate != nullptr && split_rotate->flag() && layout.sliding_window > 0) {
    layout.context = std::min(layout.context, layout.sliding_window);
  }

  if (const std::string whole = meta.text("monolithic_model"); !whole.empty()) {
    layout.parts = {meta.need(PartName(whole), "monolithic_model")};
    return layout;
  }
  layout.parts = {meta.end_part("embeddings", "lut_embeddings")};
  for (std::string& chunk : meta.chunks()) layout.parts.push_back(std::move(chunk));
  layout.parts.push_back(meta.end_part("lm_head", "lut_lmhead"));
  return layout;
}

}  // namespace russet::language
