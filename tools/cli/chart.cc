#include "tools/cli/chart.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "tools/cli/output.h"

namespace scull::cli {
namespace {

constexpr double kWidth = 720;
constexpr double kPanelHeight = 240;
constexpr double kLeft = 64;
constexpr double kRight = kWidth - 24;
constexpr double kTop = 40;
constexpr double kBottom = kPanelHeight - 40;

struct Point {
  double step;
  double value;
};

struct Series {
  const char* label;
  const char* colour;
  bool has_dots;
  std::vector<Point> points{};
};

std::string Escaped(const std::string& text) {
  std::string escaped;
  for (const char letter : Printable(text))
    escaped += letter == '&' || letter == '<' || letter == '>' ? fmt::format("&#{};", int{letter})
                                                               : std::string(1, letter);
  return escaped;
}

// From a multiple of 1, 2 or 5 times a power of ten to another, in about four such steps.
struct Axis {
  Axis(double least, double most, double least_tick = 0) {
    const double rough = (most > least ? most - least : std::max(std::abs(most), 1.0)) / 4;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    tick = std::max(power * (rough <= power       ? 1
                             : rough <= 2 * power ? 2
                             : rough <= 5 * power ? 5
                                                  : 10),
                    least_tick);
    first = std::floor(least / tick) * tick;
    ticks = std::max(static_cast<int>(std::ceil((most - first) / tick)), 1);
  }

  double Place(double value, double from, double to) const {
    return from + (value - first) / (tick * ticks) * (to - from);
  }

  double tick;
  double first;
  int ticks;
};

std::string DrawPanel(const std::string& title, const std::vector<Series>& all, const Axis& across,
                      double best_step) {
  double least = 0;
  double most = 0;
  for (const Series& series : all) {
    for (const Point& point : series.points) std::tie(least, most) = std::minmax({least, most, point.value});
  }
  const Axis up(least, most);
  std::string svg = fmt::format(R"(<text x="{}" y="24" font-weight="bold">{}</text>)", kLeft, Escaped(title));
  for (int i = 0; i <= up.ticks; ++i) {
    const double y = up.Place(up.first + i * up.tick, kBottom, kTop);
    svg += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="#ddd"/><text x="{}" y="{:.1f}" text-anchor="end">{:.4g}</text>)",
        kLeft, y, kRight, kLeft - 8, y + 4, up.first + i * up.tick);
  }
  for (int i = 0; i <= across.ticks; ++i)
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:.0f}</text>)",
                       across.Place(i * across.tick, kLeft, kRight), kBottom + 18, i * across.tick);
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">step</text>)", kRight, kBottom + 34);
  if (best_step > 0) {
    svg += fmt::format(
        R"(<path d="M{0:.1f} {1}V{2}" stroke="#888" stroke-dasharray="4"/><text x="{0:.1f}" y="{3}" text-anchor="middle">best</text>)",
        across.Place(best_step, kLeft, kRight), kTop, kBottom, kTop - 3);
  }
  for (double legend = kWidth / 2; const Series& series : all) {
    std::string line;
    for (const Point& point : series.points) {
      const double x = across.Place(point.step, kLeft, kRight);
      const double y = up.Place(point.value, kBottom, kTop);
      line += fmt::format("{:.1f},{:.1f} ", x, y);
      if (series.has_dots || series.points.size() == 1)
        svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", x, y, series.colour);
    }
    svg += fmt::format(
        R"(<polyline points="{0}" fill="none" stroke="{1}" stroke-width="1.5"/><text x="{2}" y="24" fill="{1}">{3}</text>)",
        line, series.colour, legend, series.label);
    legend += 80;
  }
  return svg;
}

// Long runs have several steps in each point.
Series AverageLosses(const std::vector<double>& losses) {
  constexpr size_t kMostPoints = 400;
  Series series{"training", "#1f6fb4", false};
  const size_t run = losses.size() / kMostPoints + 1;
  for (size_t first = 0; first < losses.size(); first += run) {
    const std::span part = std::span(losses).subspan(first, std::min(run, losses.size() - first));
    const double mean = std::reduce(part.begin(), part.end()) / static_cast<double>(part.size());
    if (std::isfinite(mean)) series.points.push_back({static_cast<double>(first + part.size()), mean});
  }
  return series;
}

}  // namespace

std::string DrawChart(const History& history, const std::string& loss) {
  std::map<std::string, std::vector<Series>> panels{
      {"", {AverageLosses(history.losses())}}};  // The loss comes first.
  for (const History::Epoch& epoch : history.epochs()) {
    for (const auto& [name, value] : epoch.scores) {
      std::vector<Series>& panel = panels[name == loss ? "" : name];
      if (panel.empty() || !panel.back().has_dots) panel.push_back({"held out", "#c8500a", true});
      if (std::isfinite(value)) panel.back().points.push_back({static_cast<double>(epoch.step), value});
    }
  }
  const History::Epoch* best = history.FindBest(loss);
  const Axis across(0, static_cast<double>(history.losses().size()), 1);
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" font-family="sans-serif" font-size="13">)"
      R"(<rect width="100%" height="100%" fill="white"/>)",
      kWidth, kPanelHeight * static_cast<double>(panels.size()));
  for (double top = 0; const auto& [name, series] : panels) {
    svg += fmt::format("\n<g transform=\"translate(0 {})\">{}</g>", top,
                       DrawPanel(name.empty() ? loss : name, series, across,
                                 best == nullptr ? 0 : static_cast<double>(best->step)));
    top += kPanelHeight;
  }
  return svg + "\n</svg>\n";
}

}  // namespace scull::cli
