#include "io/preview.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "io/curve.hpp"
#include "io/views.hpp"

namespace nufft::testing {
namespace {

TEST(Preview, KnowsItsOwnFilesAndNoOthers) {
  const std::vector<double> numbers{1, 2, 3, 4};
  const std::string png = io::preview_png(io::array_over(std::span(numbers), {2, 2}), 2);
  const auto is_own = [](const std::string& bytes) {
    const std::string file = ::testing::TempDir() + std::to_string(getpid()) + "preview.png";
    std::ofstream(file, std::ios::binary) << bytes;
    const bool result = io::is_own_png(file);
    std::filesystem::remove(file);
    return result;
  };
  EXPECT_TRUE(is_own(png));
  EXPECT_FALSE(is_own(std::string(png).erase(png.find("tEXt") - 4, 26)));
  EXPECT_FALSE(is_own(png.substr(0, 20)));
  EXPECT_FALSE(is_own("Software nufft"));
}

TEST(Preview, ACurveShowsTheNamesAndRangesOfItsAxes) {
  const auto draw = [](const io::CurveAxis& across, const io::CurveAxis& upward) {
    return io::draw_curve({0, 1, 0.5}, across, upward).pixels;
  };
  const io::CurveAxis modes{"mode", -50, 49};
  const io::CurveAxis magnitudes{"magnitude", 0, 3};
  const auto plain = draw(modes, magnitudes);
  EXPECT_NE(plain, draw({"time", -50, 49}, magnitudes));
  EXPECT_NE(plain, draw({"mode", -500, 490}, magnitudes));
  EXPECT_NE(plain, draw(modes, {"power", 0, 3}));
  EXPECT_NE(plain, draw(modes, {"magnitude", 0, 30}));
  EXPECT_NE(plain, draw({"mode", 0, 0}, {"magnitude", 0, 1e300}));
}

}  // namespace
}  // namespace nufft::testing
