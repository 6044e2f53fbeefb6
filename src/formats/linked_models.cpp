#include "formats/linked_models.h"

#include <map>

#include "base/fail.h"
#include "base/limits.h"
#include "base/paths.h"
#include "formats/classic/schema.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "ir/stages.h"

namespace russet::formats {
namespace {

/// A link names a compiled model. Its source is taken if it is there, since Russet runs more of
/// those.
std::string find_target(Message link, const std::string& folder) {
  using enum field::linked_model_file::Field;
  const std::string name =
      link.message(kLinkedModelFileName).text(field::string_parameter::kDefaultValue);
  const std::string places =
      link.message(kLinkedModelSearchPath).text(field::string_parameter::kDefaultValue);
  require(!name.empty(), "it names no file");
  std::vector<std::string> names = {name};
  if (name.ends_with(".mlmodelc")) {
    const std::string stem = name.substr(0, name.rfind('.'));
    names = {stem + ".mlpackage", stem + ".mlmodel", name};
  }
  for (size_t start = 0; start <= places.size();) {
    const size_t end = std::min(places.find(':', start), places.size());
    std::string place = places.substr(start, end - start);
    start = end + 1;
    // An application's bundle is taken to be the model's own folder.
    if (place.starts_with('$')) place.erase(0, std::min(place.find('/'), place.size() - 1) + 1);
    if (!place.starts_with('/')) place.insert(0, folder + "/");
    for (const std::string& each : names) {
      const std::string path = fmt::format("{}/{}", place, each);
      if (kind_of(path) != PathKind::missing) return real_path(path);
    }
  }
  fail(ErrorCode::unsupported, "'{}' is not on its search path, '{}'; put it beside the model",
       name, places.empty() ? "." : places);
}

class LinkFollower {
 public:
  explicit LinkFollower(FunctionRef<ir::Model(const std::string&)> read) : read_(read) {}

  void follow(ir::Model& model, int depth) {
    ir::edit_each_stage(model, [&](const std::string&, ir::Model& stage) {
      auto* foreign = std::get_if<ir::ForeignModel>(&stage.body);
      if (foreign == nullptr || !Message(foreign->encoded).has(field::model::kLinkedModel)) return;
      try {
        Message link = Message(foreign->encoded).message(field::model::kLinkedModel);
        const std::string path =
            find_target(link.message(field::linked_model::kLinkedModelFile), parent_of(stage.path));
        stage.body = ir::LinkedModel{*foreign, target_at(path, depth + 1)};
      } catch (const Error& error) {
        if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::system) throw;
        foreign->obstacle = error.what();
      }
    });
  }

 private:
  std::shared_ptr<const ir::Model> target_at(const std::string& path, int depth) {
    check_limit(Limit::nesting, depth, "models are linked in a chain");
    const auto [entry, is_new] = targets_.try_emplace(path);
    if (is_new) {
      ir::Model target = at_place({.file = path}, [&] { return read_(path); });
      follow(target, depth);
      entry->second = std::make_shared<const ir::Model>(std::move(target));
    }
    if (!entry->second)
      fail(ErrorCode::unsupported, "{} links back to itself, or cannot be read", path);
    return entry->second;
  }

  FunctionRef<ir::Model(const std::string&)> read_;
  /// Null while it is being read.
  std::map<std::string, std::shared_ptr<const ir::Model>> targets_;
};

}  // namespace

void follow_links(ir::Model& model, FunctionRef<ir::Model(const std::string&)> read) {
  LinkFollower(read).follow(model, 0);
}

}  // namespace russet::formats
