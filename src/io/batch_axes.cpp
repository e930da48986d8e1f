// Which axes of the values run over an item, which over the batch, and which over the two parts
// of a complex number.

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "io/axes.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

struct Reading {
  Axes batch{};
  Axes item{};  ///< Without those of length 1.
  std::optional<int> complex{};

  [[nodiscard]] bool item_is_last() const {
    return batch.empty() || item.empty() || batch.back() < item.front();
  }
  [[nodiscard]] bool item_is_first() const {
    return batch.empty() || item.empty() || item.back() < batch.front();
  }
};

bool contains(const Axes& axes, int axis) { return std::ranges::find(axes, axis) != axes.end(); }

/// Adds every way to go on from `chosen` through `candidates`, in order, to the `wanted` lengths.
void find_matches(const Shape& shape, std::span<const int> candidates, const Shape& wanted,
                  Axes& chosen, std::vector<Axes>& matches) {
  if (chosen.size() == wanted.size()) return matches.push_back(chosen);
  for (std::size_t next = 0; next < candidates.size(); ++next) {
    if (shape[candidates[next]] != wanted[chosen.size()]) continue;
    chosen.push_back(candidates[next]);
    find_matches(shape, candidates.subspan(next + 1), wanted, chosen, matches);
    chosen.pop_back();
  }
}

/// The axes around an item. One of length 1 counts where it comes first, as in [1, M], unless the
/// item's own shape accounts for it.
Axes batch_around(const Shape& shape, const Axes& axes, const Axes& item, const Shape& item_shape) {
  Axes batch;
  for (const int axis : axes) {
    if (item.empty() || axis < item.front()) batch.push_back(axis);
  }
  for (const std::int64_t length : item_shape) {
    if (length != 1 || batch.empty() || shape[batch.back()] != 1) break;
    batch.pop_back();
  }
  Axes later;
  for (const int axis : long_axes(shape, axes)) {
    if (!contains(item, axis) && !contains(batch, axis)) later.push_back(axis);
  }
  if (!later.empty()) batch = long_axes(shape, batch);
  batch.insert(batch.end(), later.begin(), later.end());
  return batch;
}

class Matcher {
 public:
  Matcher(const Datasets& datasets, const ItemShape& item, const Layout& layout,
          std::string_view key)
      : source_(require_first(datasets, key), layout), item_(item), key_(key) {
    if (datasets.size() == 2) source_.array = complex_from_parts(stack_real(datasets, layout, key));
    if (item.must_be_real) require_real(*source_.array, key);
    if (layout.complex_axis) complex_axis_ = checked_complex_axis(*layout.complex_axis);
    if (layout.batch_axes) batch_axes_ = checked_batch_axes(*layout.batch_axes);
  }

  /// The most natural readings: as documented, then with the batch at one end, then any.
  [[nodiscard]] std::vector<Reading> readings(const Shape& item_shape) const {
    std::vector<Reading> found = all_readings(item_shape);
    const auto prefer = [&](auto is_better) {
      if (std::ranges::any_of(found, is_better)) std::erase_if(found, std::not_fn(is_better));
    };
    if (item_.prefer_last) {
      prefer([&](const Reading& each) {
        return each.item_is_last() && each.complex == complex_axis_;
      });
    }
    prefer([](const Reading& each) { return each.item_is_last() || each.item_is_first(); });
    return found;
  }

  [[nodiscard]] std::vector<Shape> batch_shapes() const {
    std::vector<Shape> shapes;
    for (const Reading& reading : readings(item_.shape))
      shapes.push_back(lengths_of(shape(), reading.batch));
    return shapes;
  }

  [[nodiscard]] Batch resolve() const {
    const std::vector<Reading> found = readings(item_.shape);
    if (found.empty()) throw_mismatch();
    if (found.size() > 1) throw_ambiguous(found);
    const Reading& reading = found.front();
    std::vector<Axes> groups{reading.batch};
    auto next = reading.item.begin();
    for (const std::int64_t length : item_.shape)
      groups.push_back(length == 1 ? Axes{} : Axes{*next++});
    return {.array = view({reading.batch, reading.item}, reading),
            .batch_shape = lengths_of(shape(), reading.batch),
            .items = view(groups, reading)};
  }

 private:
  static const DatasetPath& require_first(const Datasets& datasets, std::string_view key) {
    if (datasets.empty()) throw InputError(fmt::format("{} is missing", key));
    if (datasets.size() <= 2) return datasets.front();
    throw InputError(
        fmt::format("{} lists {} datasets; give one, or two for the real and the imaginary part",
                    key, datasets.size()));
  }

  [[nodiscard]] const Shape& shape() const { return source_.array->shape(); }

  [[nodiscard]] int checked_complex_axis(int position) const {
    if (source_.array->is_complex()) {
      throw InputError(
          fmt::format("{} is complex already; remove input.complex_axis", source_.description()));
    }
    const int axis = source_.axis_at(position, "input.complex_axis");
    if (shape()[axis] == 2) return axis;
    throw InputError(
        fmt::format("input.complex_axis = {} needs an axis of length 2, but that of {} has {}",
                    position, source_.description(), shape()[axis]));
  }

  [[nodiscard]] Axes checked_batch_axes(const std::vector<int>& positions) const {
    Axes axes;
    for (const int position : positions) {
      const int axis = source_.axis_at(position, "input.batch_axes");
      if (contains(axes, axis) || axis == complex_axis_) {
        throw InputError(fmt::format("input.batch_axes names axis {} of {}, which is taken already",
                                     position, source_.description()));
      }
      axes.push_back(axis);
    }
    return axes;
  }

  [[nodiscard]] std::vector<Reading> all_readings(const Shape& item_shape) const {
    std::vector<Reading> found;
    add_readings(item_shape, complex_axis_, found);
    const Axes axes = long_axes(shape(), all_axes_but(source_.array->rank(), std::nullopt));
    if (!complex_axis_ && !source_.array->is_complex() && !item_.must_be_real && !axes.empty() &&
        shape()[axes.back()] == 2 && !contains(batch_axes_.value_or(Axes{}), axes.back())) {
      add_readings(item_shape, axes.back(), found);
    }
    if (!item_.allow_batch) {
      std::erase_if(found,
                    [&](const Reading& each) { return !long_axes(shape(), each.batch).empty(); });
    }
    return found;
  }

  void add_readings(const Shape& item_shape, std::optional<int> complex,
                    std::vector<Reading>& found) const {
    const Axes axes = all_axes_but(source_.array->rank(), complex);
    const Shape wanted = without_ones(item_shape);
    Axes candidates = long_axes(shape(), axes);
    if (batch_axes_) {
      std::erase_if(candidates, [&](int axis) { return contains(*batch_axes_, axis); });
      if (lengths_of(shape(), candidates) == wanted)
        found.push_back({*batch_axes_, candidates, complex});
      return;
    }
    // An item of one element still needs an axis of its own: [5] is not a batch of five.
    if (wanted.empty() && !axes.empty() && candidates == axes) return;
    std::vector<Axes> matches;
    Axes chosen;
    find_matches(shape(), candidates, wanted, chosen, matches);
    for (const Axes& item : matches) {
      found.push_back({batch_around(shape(), axes, item, item_shape), item, complex});
    }
  }

  [[nodiscard]] ArrayPointer view(std::vector<Axes> groups, const Reading& reading) const {
    if (!reading.complex) return rearranged(source_.array, groups);
    groups.push_back({*reading.complex});
    return complex_from_parts(rearranged(source_.array, groups));
  }

  [[noreturn]] void throw_mismatch() const {
    const Shape wanted = without_ones(item_.shape);
    std::vector<Reading> with_batch;
    add_readings(item_.shape, complex_axis_, with_batch);
    std::string advice;
    if (!with_batch.empty()) {
      advice = "; it has more, and takes no batch axes, so store each item as a dataset of its own";
    } else if (wanted.size() > 1 && !readings({wanted.rbegin(), wanted.rend()}).empty()) {
      advice = "; its axes are in reverse order, so list one of the datasets in input.transpose";
    } else if (batch_axes_) {
      advice = " beside those in input.batch_axes";
    } else if (const std::int64_t size = checked_product(wanted, key_);
               size > 1 && source_.array->size() % size == 0 &&
               (wanted.size() > 1 || shape().size() > 1)) {
      advice = "; axes must match one by one and in order, not just in their product";
    }
    throw InputError(fmt::format("{}, {}, does not have the axes {} of {}{}", key_,
                                 source_.description(), format_shape(item_.shape), item_.origin,
                                 advice));
  }

  [[noreturn]] void throw_ambiguous(const std::vector<Reading>& found) const {
    std::vector<std::string> choices;
    for (const Reading& reading : found) {
      Shape positions;
      for (const int axis : reading.batch) positions.push_back(source_.position_of(axis));
      std::string choice = "input.batch_axes = " + format_shape(positions);
      if (reading.complex && !complex_axis_) {
        const std::string complex =
            fmt::format("input.complex_axis = {}", source_.position_of(*reading.complex));
        const auto rivals = std::ranges::count(found, reading.complex, &Reading::complex);
        choice = rivals > 1 ? fmt::format("{} with {}", complex, choice) : complex;
        choice += " (real and imaginary parts)";
      }
      choices.push_back(choice);
    }
    throw InputError(fmt::format("{}, {}, is ambiguous: it matches {} in {} ways; set {}", key_,
                                 source_.description(), item_.origin, found.size(),
                                 fmt::join(choices, ", or ")));
  }

  Oriented source_;
  ItemShape item_;
  std::string_view key_;
  std::optional<int> complex_axis_;
  std::optional<Axes> batch_axes_;
};

}  // namespace

Batch open_batch(const Datasets& datasets, const ItemShape& item, const Layout& layout,
                 std::string_view key) {
  return Matcher(datasets, item, layout, key).resolve();
}

std::vector<Shape> batch_shapes(const Datasets& datasets, const ItemShape& item,
                                const Layout& layout, std::string_view key) {
  return Matcher(datasets, item, layout, key).batch_shapes();
}

}  // namespace nufft::io
