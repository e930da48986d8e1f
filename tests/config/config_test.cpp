#include "config/config.hpp"

#include <gmock/gmock.h>

#include "config/compute_keys.hpp"
#include "config/input_file.hpp"
#include "config/nearest_key.hpp"
#include "config/paths.hpp"
#include "config/starter.hpp"
#include "config/transform_keys.hpp"
#include "nufft/errors.hpp"

namespace nufft {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Config parse(const std::string& text) {
  Config config = Config::parse(text, "job.toml", "/data");
  Keys known{"task", "input.file", "input.points", "image.x.start", "image.x.count"};
  known.insert(known.end(), transform_keys.begin(), transform_keys.end());
  known.insert(known.end(), compute_keys.begin(), compute_keys.end());
  config.require_known_keys(known);
  return config;
}

auto refuses(const std::string& words) { return ThrowsMessage<InputError>(HasSubstr(words)); }

TEST(Config, TablesDottedKeysAndInlineTablesAreOneThing) {
  for (const char* text : {"image.x.start = 2", "[image]\nx = { start = 2 }",
                           "[image.x]\nstart = 2.0", "\xef\xbb\xbf[image.x]\r\nstart = 2\r\n"}) {
    Config config = parse(text);
    EXPECT_TRUE(config.has("image") && config.has("image.x")) << text;
    EXPECT_EQ(config.number("image.x.start"), 2) << text;
  }
}

TEST(Config, AnErrorNamesTheFileTheLineAndTheKey) {
  Config config = parse("task = 'type1'\n\n[transform]\nstrict = 1\n");
  EXPECT_THAT([&] { config.flag("transform.strict"); },
              refuses("job.toml:4: transform.strict must be true or false, not 1"));
  EXPECT_THAT([&] { config.text("transform.units"); }, refuses("add units under [transform]"));
  EXPECT_THAT([] { parse("a = 1\nb = \n"); }, refuses("job.toml:2: not valid TOML"));
}

TEST(Config, NoTypeIsTakenForAnother) {
  const auto count = [](const std::string& value) {
    return parse("image.x.count = " + value).integer("image.x.count", 1, 1 << 30);
  };
  EXPECT_EQ(count("1e6"), 1'000'000);
  for (const char* value : {"true", "2.5", "'3'", "nan"})
    EXPECT_THAT([&] { count(value); }, refuses("must be a whole number")) << value;
  EXPECT_THAT([&] { count("[3]"); }, refuses("not a list"));
  EXPECT_THAT([&] { count("0"); }, refuses("at least 1"));
  EXPECT_THAT([] { parse("image.x.start = inf").number("image.x.start"); }, refuses("finite"));
}

TEST(Config, AKeyThatIsUnknownOrUnusedIsRefused) {
  EXPECT_THAT([] { parse("transform.tolerence = 1e-3"); },
              refuses("nearest known key is transform.tolerance"));
  EXPECT_THAT([] { parse("[input]\ntask = 'type1'"); }, refuses("before any table"));
  EXPECT_THAT([] { parse("image = 3"); }, refuses("must be a table"));
  Config config = parse("task = 'a'\ntransform.sign = 1");
  config.text("task");
  EXPECT_THAT([&] { config.require_all_used("a"); }, refuses("transform.sign is not used"));
}

TEST(Config, TheNearestKeyKnowsOtherLibrariesWordsAndOtherTables) {
  EXPECT_EQ(nearest_key("transform.eps", transform_keys), "transform.tolerance");
  EXPECT_EQ(nearest_key("transform.tol", transform_keys), "transform.tolerance");
  EXPECT_EQ(nearest_key("input.Modes", transform_keys), "transform.modes");
}

TEST(Config, ADatasetMayNameItsOwnFile) {
  const auto dataset = [](const std::string& name) {
    return parse("[input]\nfile = 'a.h5'\npoints = '" + name + "'").dataset("input.points");
  };
  EXPECT_EQ(dataset("k"), (DatasetName{"", "/k"}));
  EXPECT_EQ(dataset("./b.h5:/g/k"), (DatasetName{"/data/b.h5", "/g/k"}));
  EXPECT_EQ(dataset("b.h5:k"), (DatasetName{"/data/b.h5", "/k"}));
  EXPECT_EQ(dataset("/else/k.npy"), (DatasetName{"/else/k.npy", ""}));
  EXPECT_EQ(dataset("12:30"), (DatasetName{"", "/12:30"}));
  EXPECT_THAT([] { parse("input.points = '/k'").dataset("input.points"); },
              refuses("names no file"));
}

TEST(Config, WhatWasReadIsWrittenBackWithDefaultsAndAbsolutePaths) {
  Config config = parse(R"(input.file = "a \"b\"\n\\.h5"
                           transform = { tolerance = 1e-5, modes = [4, 6] })");
  const std::filesystem::path file = config.path("input.file");
  config.number("transform.tolerance");
  config.integers("transform.modes", 1, 9);
  config.flag("transform.strict", false);
  EXPECT_THAT(config.resolved(), HasSubstr("tolerance = 1e-05\n"));

  Config again = parse(config.resolved());
  EXPECT_EQ(again.text("input.file"), file.string());
  EXPECT_THAT(again.integers("transform.modes", 1, 9), ElementsAre(4, 6));
  EXPECT_THAT(again.differences(config), ElementsAre("input.file", "transform.strict"));
}

TEST(Config, DeepKeysAreRefusedBeforeTheyAreParsed) {
  std::string key = "a";
  for (int part = 0; part < 100'000; ++part) key += ".a";
  EXPECT_THAT([&] { parse(key + " = 1"); }, refuses("nested 16 deep"));
  EXPECT_EQ(parse("task = '" + key + "'").text("task"), key);
}

TEST(ComputeKeys, MemoryIsBinaryUnlessItSaysOtherwise) {
  const auto limit = [](const std::string& value) {
    Config config = parse("compute.memory_limit = " + value);
    return read_compute(config).memory_limit;
  };
  EXPECT_EQ(limit("'512MiB'"), 512 << 20);
  EXPECT_EQ(limit("'2G'"), std::int64_t{2} << 30);
  EXPECT_EQ(limit("'1.5 gb'"), 1'500'000'000);
  EXPECT_EQ(limit("4096"), 4096);
  for (const char* value : {"'lots'", "'1,5GB'", "0", "'-1G'", "'1e30'"})
    EXPECT_THAT([&] { limit(value); }, refuses("must be a size")) << value;
}

TEST(TransformKeys, PrecisionIsAskedForOnlyWhereItIsLeftOpen) {
  const auto is_double = [](const std::string& text, bool values_fit, bool single_keeps) {
    Config config = parse(text);
    return Accuracy::read(config).is_double(values_fit, [=] { return single_keeps; });
  };
  EXPECT_FALSE(is_double("", true, true));
  EXPECT_TRUE(is_double("", false, true));
  EXPECT_TRUE(is_double("", true, false));
  EXPECT_FALSE(is_double("transform.precision = 'single'", false, false));
  EXPECT_TRUE(is_double("transform.precision = 'double'", true, true));
}

TEST(TransformKeys, SpacingExcludesUnitsAndType2HasTheOppositeSign) {
  const auto options = [](const std::string& keys, bool is_type2) {
    Config config = parse("[transform]\nmodes = [8, 6]\n" + keys);
    return read_transform_options(config, Accuracy::read(config), is_type2);
  };
  EXPECT_THAT([&] { options("units = 'cycles'\nspacing = 2", false); }, refuses("spacing"));
  EXPECT_EQ(options("units = 'cycles'\nsign = 1", false).sign, 1);
  EXPECT_EQ(options("units = 'cycles'\nsign = 1", true).sign, -1);
  EXPECT_DOUBLE_EQ(options("units = 'cycles'\nscale = 'unitary'", false).scale,
                   1 / std::sqrt(48.0));
}

TEST(Paths, PlaceholdersAreFilledOnceAndMatchedAsText) {
  EXPECT_EQ(InputFile{"/scans/s1/{folder}.h5"}.fill_in("out/{folder}_{stem}.h5"),
            "out/s1_{folder}.h5");
  EXPECT_TRUE(fits_pattern("/none/[a]/x_image.h5", "/none/[a]/{stem}_image.h5"));
  EXPECT_FALSE(fits_pattern("/none/a/x_image.h5", "/none/[a]/{stem}_image.h5"));
  EXPECT_EQ(beneath("/data", "./../a.h5"), "/data/../a.h5");
}

TEST(Starter, ANameCannotLeaveItsStringOrItsComment) {
  const std::string name = "a\"\ntask = 'x'\n#.h5";
  StarterText starter;
  starter.input(name);
  starter.line("", name);
  Config config = parse(starter.text());
  EXPECT_EQ(config.text("input.file"), name);
  EXPECT_FALSE(config.has("task"));
}

}  // namespace
}  // namespace nufft
