#include "analysis/compare/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace mpitally::analysis {
namespace {

double variance_of_mean(std::span<const double> values) {
  const double mean = mean_of(values);
  const auto count = static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / (count - 1) / count;
}

}  // namespace

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double student_t(double degrees_of_freedom, double confidence) {
  return quantile(boost::math::students_t(degrees_of_freedom), (1 + confidence) / 2);
}

Interval difference_of_means(std::span<const double> before, std::span<const double> after,
                             double confidence) {
  const double difference = mean_of(after) - mean_of(before);
  if (before.size() < 2 || after.size() < 2 || !std::isfinite(difference)) return {difference};
  const double variance = variance_of_mean(before) + variance_of_mean(after);
  if (!std::isfinite(variance)) return {difference};
  if (variance == 0) return {difference, difference, difference};
  const auto term = [&](std::span<const double> values) {
    return std::pow(variance_of_mean(values) / variance, 2) /
           static_cast<double>(values.size() - 1);
  };
  const double freedom = 1 / (term(before) + term(after));
  const double margin = student_t(freedom, confidence) * std::sqrt(variance);
  return {difference, difference - margin, difference + margin};
}

}  // namespace mpitally::analysis
