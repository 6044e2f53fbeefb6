#include <algorithm>
#include <cmath>
#include <numeric>

#include "classic/models.h"

namespace russet::classic {
namespace {

/// Of points that are equally far, the earlier is the nearer.
void vote(const ir::NearestNeighbors& model, std::span<const double> x, std::span<double> scores) {
  std::vector<std::pair<double, size_t>> found;
  const float* coordinate = model.points.values<float>().data();
  for (size_t point = 0; point < model.class_of_point.size(); ++point) {
    double squares = 0;
    for (const double value : x) {
      const double difference = value - *coordinate++;
      squares += difference * difference;
    }
    found.emplace_back(std::isnan(squares) ? INFINITY : squares, point);
  }
  if (found.empty()) {
    scores[0] = 1;
    return;
  }
  const int64_t count = std::min<int64_t>(model.neighbors, std::ssize(found));
  std::partial_sort(found.begin(), found.begin() + count, found.end());
  const double least = found[0].first;
  for (const auto& [squares, point] : std::span(found).first(count)) {
    // The distance is the squared one. An exact match outweighs all others.
    const bool counts_once = !model.weighs_by_distance || squares == least;
    scores[model.class_of_point[point]] += counts_once ? 1 : least / squares;
  }
  const double total = std::reduce(scores.begin(), scores.end());
  for (double& score : scores) score /= total;
}

}  // namespace

Batch run(const ir::NearestNeighbors& model, const Job& job) {
  const Matrix x = job.all_numbers(model.points.shape()[1], true);
  job.refuse_missing(x);
  Matrix scores(job.rows, static_cast<int64_t>(ir::count_of(model.classes)));
  job.for_each_row(model.points.count(),
                   [&](int64_t row) { vote(model, x.row(row), scores.mutable_row(row)); });
  return job.give(model.classes, scores, scores);
}

}  // namespace russet::classic
