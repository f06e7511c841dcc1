#pragma once

#include <span>

#include "collector/store/rows.hpp"

namespace mpitally::analysis {

struct Interval {
  double estimate = not_measured;
  double low = not_measured;
  double high = not_measured;
};

double mean_of(std::span<const double> values);

// The t for which Student's distribution has `confidence` of its weight between -t and t.
double student_t(double degrees_of_freedom, double confidence);

// Welch's interval for mean(after) - mean(before). It has no bounds unless each has two values.
Interval difference_of_means(std::span<const double> before, std::span<const double> after,
                             double confidence);

}  // namespace mpitally::analysis
