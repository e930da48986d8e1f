#include <fmt/format.h>

#include "check/forms.hpp"
#include "check/markup.hpp"
#include "check/wording.hpp"

namespace nufft::check {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5a6475; --rule: #dde1e8; --paper: #fff;
  --good: #17693a; --good-back: #e7f5ec; --bad: #b3261e; --bad-back: #fdecea; --part: #7a5600;
  --part-back: #fdf4dc; --c0: #8db9e8; --c1: #c2410c; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --soft: #9aa5b6; --rule: #333b49;
  --paper: #151a22; --good: #74d69b; --good-back: #15301f; --bad: #ff9a90; --bad-back: #3c1a17;
  --part: #efc760; --part-back: #332a10; --c0: #4778ad; --c1: #ffa266; } }
* { box-sizing: border-box; }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1080px; margin: 0 auto; padding: 20px 16px 40px; overflow-wrap: anywhere; }
header { padding: 14px 18px; border-left: 6px solid; border-radius: 4px; }
header h1 { font-size: 26px; margin: 0; }
header p { margin: 4px 0 0; color: var(--ink); }
header .subject { color: var(--soft); }
.good { color: var(--good); background: var(--good-back); }
.part { color: var(--part); background: var(--part-back); }
.bad { color: var(--bad); background: var(--bad-back); }
h2 { font-size: 18px; margin: 28px 0 4px; }
h3 { font-size: 15px; margin: 0 0 6px; }
.hint, figcaption { color: var(--soft); font-size: 13px; margin: 0 0 8px; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 5px 8px; border-bottom: 1px solid var(--rule); overflow-wrap: normal; }
thead th { color: var(--soft); font-weight: 500; white-space: nowrap; }
tbody th { font-weight: 600; }
td:last-child { white-space: nowrap; }
tr.ok td:last-child { color: var(--good); font-weight: 600; }
tr.miss { color: var(--bad); background: var(--bad-back); font-weight: 600; }
.figures { display: grid; gap: 20px; margin-top: 10px; grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr)); }
figure { margin: 0; max-width: 520px; }
figure img { display: block; width: 100%; max-height: 420px; object-fit: contain; object-position: left;
  margin-bottom: 6px; }
img.small { image-rendering: pixelated; }
svg text { fill: var(--soft); font-size: 12px; }
polyline { fill: none; stroke-linejoin: round; }
.rule { stroke: var(--rule); }
.dashed { stroke: var(--ink); stroke-width: 1.5; stroke-dasharray: 5 3; }
.c0 { stroke: var(--c0); stroke-width: 3.5; }
.c1 { stroke: var(--c1); stroke-width: 1.3; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; list-style: none; margin: 0 0 6px; padding: 0; font-size: 13px; }
.legend svg { width: 24px; margin-right: 6px; }
dl { display: grid; grid-template-columns: 110px minmax(0, 1fr); gap: 3px 12px; margin: 8px 0; }
dt { color: var(--soft); }
dd { margin: 0; }
pre { white-space: pre-wrap; font-size: 13px; }
@media (max-width: 680px) {
  thead { display: none; }
  tbody tr { display: grid; grid-template-columns: minmax(0, 1fr) auto; padding: 6px 4px; border-bottom: 1px solid var(--rule); }
  th, td { border: 0; padding: 0; }
  td { grid-column: 1 / 3; font-size: 13px; }
  td:last-child { grid-area: 1 / 2; font-size: 14px; }
  td:not(:last-child)::before { content: attr(data-name) ": "; color: var(--soft); }
}
)";

std::string table(const Table& rows) {
  const std::vector<std::string>& heading = rows.front();
  std::string html = "<table><thead><tr>";
  for (const std::string& name : heading) html += fmt::format("<th>{}</th>", escaped(name));
  html += "</tr></thead><tbody>\n";
  for (const auto& row : std::span(rows).subspan(1)) {
    const std::string& verdict = row.back();
    html += fmt::format(R"(<tr class="{}"><th>{}</th>)", verdict == "MISS" ? "miss" : verdict,
                        escaped(row.front()));
    for (std::size_t column = 1; column < row.size(); ++column) {
      html += fmt::format(R"(<td data-name="{}">{}</td>)", escaped(heading[column]),
                          escaped(row[column]));
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table>\n";
}

std::string list(std::string_view heading, const Machine& facts) {
  std::string html = fmt::format("<h2>{}</h2><dl>\n", heading);
  for (const auto& [name, value] : facts)
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escaped(name), escaped(value));
  return html + "</dl>\n";
}

std::string figure(std::string_view title, std::string_view markup, std::string_view caption) {
  return fmt::format("<figure><h3>{}</h3>{}<figcaption>{}</figcaption></figure>\n", escaped(title),
                     markup, escaped(caption));
}

std::string section(std::string_view heading, const std::string& figures) {
  return figures.empty()
             ? ""
             : fmt::format(R"(<h2>{}</h2><div class="figures">{}</div>)", heading, figures);
}

std::string pictures(const Figures& figures) {
  std::string html;
  for (const auto& [title, caption, png] : figures.pictures) {
    // A picture of few pixels shows them; a wide one must be smoothed, or thin peaks drop out.
    constexpr std::size_t width_offset = 16;
    constexpr std::string_view width_320("\0\0\1\x40", 4);
    const bool is_small = png.compare(width_offset, width_320.size(), width_320) <= 0;
    html += figure(title,
                   fmt::format(R"(<img{} alt="{}" src="data:image/png;base64,{}">)",
                               is_small ? R"( class="small")" : "", escaped(title), base64(png)),
                   caption);
  }
  return section("Pictures", html);
}

std::string charts(const Figures& figures) {
  std::string html;
  if (!figures.mode_errors.empty()) {
    const ChartStyle errors{"Error against mode number", "mode number on the longest axis", true,
                            true};
    html += figure(errors.title, chart(figures.mode_errors, errors),
                   "Rms relative error of this plan, for white test values on the job's points. "
                   "What lies above the prediction is rounding.");
  }
  if (!figures.window.empty()) {
    const ChartStyle window{"Kaiser-Bessel window", "cells from the point"};
    html +=
        figure(window.title, chart(figures.window, window),
               "On the first axis, from the polynomial coefficients that are fitted on the CPU.");
  }
  return section("Window and aliasing", html);
}

std::string page(std::string_view title, const Verdict& verdict, bool has_gpu,
                 std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>nufft check: {0}</title>
<style>{1}</style></head><body>
<header class="{2}"><h1>{3}</h1><p>{4}</p><p class="subject">nufft check: {0}</p></header>
{5}</body></html>
)",
                     escaped(title), style,
                     !verdict.passed ? "bad"
                     : has_gpu       ? "good"
                                     : "part",
                     escaped(verdict.word), escaped(verdict.reason), body);
}

}  // namespace

std::string to_html(const Report& report, const Machine& machine) {
  std::string body = "<h2>End result</h2>" + table(comparison_table("comparison", report.results));
  if (report.gpu_obstacle.empty()) {
    body +=
        R"(<h2>Stages</h2><p class="hint">GPU against CPU, each stage fed the same input on both. The bound is on relative l2. The worst element is relative to the rms of its array.</p>)";
    body += table(comparison_table("stage", report.stages));
  }
  body += pictures(report.figures) + charts(report.figures);
  body += list("Timings", timings_of(report)) + list("Job", facts_of(report)) +
          list("Machine", machine);
  body += fmt::format("<details><summary>The config, resolved</summary><pre>{}</pre></details>\n",
                      escaped(report.config));
  return page(report.title, verdict_of(report), report.gpu_obstacle.empty(), body);
}

std::string to_html(std::span<const Report> cases, const Machine& machine) {
  const std::string body = "<h2>Cases</h2>" + table(case_table(cases)) + list("Machine", machine);
  return page("self-test", verdict_of(cases), cases.front().gpu_obstacle.empty(), body);
}

}  // namespace nufft::check
