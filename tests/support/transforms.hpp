#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nufft/plan.hpp"
#include "support/data.hpp"

namespace nufft::testing {

/// A plan of either precision behind one face, whose arrays are in double.
class AnyPlan {
 public:
  /// With `portable`, a GPU uses only the kernels that every card has.
  AnyPlan(const Options& options, bool is_double, bool portable = false);
  AnyPlan(const AnyPlan&) = delete;
  AnyPlan& operator=(const AnyPlan&) = delete;
  ~AnyPlan();

  /// [sets, count, dimensions]. With `as_single` they are passed as floats.
  void set_points(const std::vector<double>& points, std::int64_t sets = 1, bool as_single = false);
  void set_weights(const std::vector<double>& weights);
  Exact type1(const Exact& values, std::int64_t batch = 1);
  Exact type2(const Exact& coefficients, std::int64_t batch = 1);
  [[nodiscard]] PlanInfo info() const;
  [[nodiscard]] std::int64_t held_bytes() const;

  class Typed;

 private:
  std::unique_ptr<Typed> typed_;
};

/// Random numbers that a float holds exactly.
Exact random_input(std::int64_t count, std::uint64_t seed);
std::vector<double> rounded_to_single(std::vector<double> numbers);

std::int64_t mode_count(const Options& options);
std::string describe(const Options& options, const PlanInfo& info);

/// Holds both types to the tolerance, against the reference, on random input.
void expect_correct(const Options& options, bool is_double, const std::vector<double>& points,
                    bool portable = false);
/// The same, first as the plan chooses and then with gridding forced at each oversampling.
void expect_correct_every_way(Options options, bool is_double, const std::vector<double>& points);

}  // namespace nufft::testing
