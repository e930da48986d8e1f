// Any block of any view equals the same block picked out element by element.

#include "io/views.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>

#include "io/blocks.hpp"
#include "io/flat_arrays.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

std::int64_t below(std::mt19937& random, std::int64_t limit) {
  return std::uniform_int_distribution<std::int64_t>(0, limit - 1)(random);
}

Block random_block(std::mt19937& random, const Shape& shape) {
  Block block;
  for (const std::int64_t length : shape) {
    const bool whole = below(random, 3) == 0;
    block.start.push_back(whole ? 0 : below(random, length));
    block.count.push_back(whole ? length : 1 + below(random, length - block.start.back()));
  }
  return block;
}

Shape index_of(std::int64_t flat, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    index[axis] = flat % shape[axis];
  return index;
}

std::int64_t flat_of(const Shape& index, const Shape& shape) {
  const Shape strides = dense_strides(shape, 1);
  return std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
}

std::vector<double> counting(const Shape& shape) {
  std::vector<double> numbers(checked_product(shape, "a test"));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void expect_blocks(std::mt19937& random, const Array& array,
                   const std::function<double(const Shape&)>& expected_at) {
  for (int trial = 0; trial < 8; ++trial) {
    const Block block = random_block(random, array.shape());
    std::vector<double> numbers(block.size(), -1);
    array.read(block.start, block.count, std::span(numbers));
    for (std::int64_t flat = 0; flat < block.size(); ++flat) {
      Shape index = index_of(flat, block.count);
      std::ranges::transform(index, block.start, index.begin(), std::plus{});
      ASSERT_EQ(numbers[flat], expected_at(index))
          << format_shape(index) << " of " << format_shape(array.shape());
    }
  }
}

TEST(Views, RearrangedAxesKeepEveryElementInItsPlace) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Shape shape(1 + below(random, 5));
    for (std::int64_t& length : shape) length = 1 + below(random, 5);
    Axes order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::vector<Axes> groups(1 + below(random, 3));
    for (const int axis : order) groups[below(random, std::ssize(groups))].push_back(axis);

    const std::vector<double> numbers = counting(shape);
    const ArrayPointer view = rearranged(array_over(std::span(numbers), shape), groups);
    expect_blocks(random, *view, [&](Shape index) {
      Shape source(shape.size());
      for (std::size_t n = 0; n < groups.size(); ++n) {
        for (auto axis = groups[n].rbegin(); axis != groups[n].rend(); ++axis) {
          source[*axis] = index[n] % shape[*axis];
          index[n] /= shape[*axis];
        }
      }
      return numbers[flat_of(source, shape)];
    });
  }
}

TEST(Views, JoinedPartsAndComplexPairsKeepEveryElementInItsPlace) {
  std::mt19937 random(2);
  const Shape shape{3, 4, 2};
  const std::vector<double> numbers = counting(shape);
  const ArrayPointer part = array_over(std::span(numbers), shape);
  const ArrayPointer empty = array_over(std::span(numbers), {3, 0, 2});
  const ArrayPointer view =
      parts_of_complex(complex_from_parts(concatenated({part, empty, part, part}, 1)));
  ASSERT_EQ(view->shape(), (Shape{3, 12, 2}));
  for (int trial = 0; trial < 20; ++trial) {
    expect_blocks(random, *view, [&](const Shape& index) {
      return numbers[flat_of({index[0], index[1] % 4, index[2]}, shape)];
    });
  }
}

TEST(Views, ARepeatedRowIsTheSameInEveryPlace) {
  std::mt19937 random(5);
  const Shape shape{1, 4, 3};
  const std::vector<double> numbers = counting(shape);
  const ArrayPointer view = repeated(array_over(std::span(numbers), shape), 7);
  ASSERT_EQ(view->shape(), (Shape{7, 4, 3}));
  expect_blocks(random, *view, [](const Shape& index) { return 3 * index[1] + index[2]; });
}

TEST(Views, SlabsCoverABlockOnceAndCutNoChunk) {
  std::mt19937 random(3);
  const Shape shape{9, 14, 11};
  for (int trial = 0; trial < 200; ++trial) {
    const Shape chunk{1 + below(random, 4), 1 + below(random, 5), 1 + below(random, 11)};
    const Block block = random_block(random, shape);
    const std::int64_t most = 1 + below(random, 400);
    std::vector<int> slab_of_chunk(checked_product(shape, "a test"), 0);
    std::int64_t covered = 0;
    int number = 0;
    for_each_slab(block, chunk, most, [&](const Block& slab) {
      ++number;
      covered += slab.size();
      EXPECT_LE(slab.size(), std::max(most, checked_product(chunk, "a test")));
      for (std::int64_t flat = 0; flat < slab.size(); ++flat) {
        Shape index = index_of(flat, slab.count);
        for (int axis = 0; axis < 3; ++axis)
          index[axis] = (index[axis] + slab.start[axis]) / chunk[axis];
        int& owner = slab_of_chunk[flat_of(index, shape)];
        ASSERT_TRUE(owner == 0 || owner == number);
        owner = number;
      }
    });
    EXPECT_EQ(covered, block.size());
  }
}

class FileOfNumbers : public ::testing::Test {
 protected:
  ArrayPointer write(const Shape& shape) {
    const std::vector<double> numbers = counting(shape);
    std::ofstream(file_, std::ios::binary)
        .write("head", 4)
        .write(reinterpret_cast<const char*>(numbers.data()), std::ssize(numbers) * 8);
    return array_in_file(file_, 4, {.shape = shape}, Encoding::of({.is_double = true}));
  }
  void TearDown() override { std::filesystem::remove(file_); }

 private:
  std::filesystem::path file_ = ::testing::TempDir() + "numbers" + std::to_string(getpid());
};

TEST_F(FileOfNumbers, ReadsBlocksAcrossShortAndLongGaps) {
  std::mt19937 random(4);
  for (const Shape& shape :
       {Shape{7, 5, 3}, Shape{4, 3, 2000}, Shape{3, 700, 4}, Shape{100'000, 3}}) {
    expect_blocks(random, *write(shape), [&](const Shape& index) { return flat_of(index, shape); });
  }
}

TEST_F(FileOfNumbers, IsNotReadOnceItHasChanged) {
  const ArrayPointer first = write({4});
  write({5});
  EXPECT_THROW(static_cast<void>(first->read_all<double>()), InputError);
}

}  // namespace
}  // namespace nufft::io
