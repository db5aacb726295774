package dev.muster.cli.topo;

import java.util.Locale;

/** Writes SVG elements. Whatever is given as text stays text. */
final class Svg {
  private final StringBuilder body = new StringBuilder();

  /** A place in the picture. */
  record Point(double x, double y) {
    Point plus(double dx, double dy) {
      return new Point(x + dx, y + dy);
    }

    /** The point at an angle, in radians clockwise from the top. */
    Point round(double radius, double angle) {
      return plus(radius * Math.sin(angle), -radius * Math.cos(angle));
    }

    @Override
    public String toString() {
      return number(x) + " " + number(y);
    }
  }

  /** Adds an element, with attributes given as name, value, name, value. */
  void add(String element, String text, Object... attributes) {
    body.append('<').append(element);
    for (int n = 0; n + 1 < attributes.length; n += 2) {
      String value =
          attributes[n + 1] instanceof Double real ? number(real) : attributes[n + 1].toString();
      body.append(' ').append(attributes[n]).append("=\"").append(escape(value)).append('"');
    }
    body.append(text.isEmpty() ? "/>\n" : ">" + escape(text) + "</" + element + ">\n");
  }

  /** Text whose line is centred on the point's height. */
  void text(Point at, String text, double size, String colour, String anchor, boolean bold) {
    add(
        "text",
        text,
        "x",
        at.x(),
        "y",
        at.y() + size * 0.35,
        "font-size",
        size,
        "fill",
        colour,
        "text-anchor",
        anchor,
        "font-weight",
        bold ? 600 : 400);
  }

  void box(Point corner, double width, double height, String fill, String stroke) {
    add(
        "rect",
        "",
        "x",
        corner.x(),
        "y",
        corner.y(),
        "width",
        width,
        "height",
        height,
        "rx",
        4,
        "fill",
        fill,
        "stroke",
        stroke,
        "stroke-width",
        2);
  }

  void path(String path, String colour, double width, boolean dashed, double opacity) {
    add(
        "path",
        "",
        "d",
        path,
        "fill",
        "none",
        "stroke",
        colour,
        "stroke-width",
        width,
        "stroke-dasharray",
        dashed ? "7 5" : "none",
        "opacity",
        opacity);
  }

  String document(String title, double width, double height) {
    return """
        <svg xmlns="http://www.w3.org/2000/svg" role="img" width="%1$s" height="%2$s" viewBox="0 0 %1$s %2$s" \
        font-family="Inter, 'Segoe UI', Helvetica, Arial, sans-serif">
        <title>%3$s</title>
        <rect width="100%%" height="100%%" rx="10" fill="#ffffff"/>
        %4$s</svg>
        """
        .formatted(number(Math.ceil(width)), number(Math.ceil(height)), escape(title), body);
  }

  static String number(double value) {
    return String.format(Locale.ROOT, "%.1f", value).replace(".0", "");
  }

  private static String escape(String text) {
    return text.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;")
        .replaceAll("[\\p{Cc}\\p{Cs}\\x{FFFE}\\x{FFFF}]", "?");
  }
}
