# frozen_string_literal: true

# Writes random blocks of `a`, `b` and an array `cells`, whose Integers stay far inside 64 bits.
class RandomPrograms
  INTEGERS = %w[i j k].freeze
  # Each holds an Integer or a Float, as the program runs.
  NUMBERS = %w[x y].freeze

  def initialize(rng)
    @rng = rng
    @names = 0
  end

  def program
    @readable = %w[a b] + INTEGERS
    ["i, j, k, x, y = a, b % 7, 3, 0, 0.5", *statements(5, 3, false), "cells[0] = i + j + k", "x + y"].join("\n")
  end

  private

  def pick(*choices) = choices.flatten.sample(random: @rng).then { _1.is_a?(Proc) ? _1.call : _1 }
  def statements(count, depth, in_loop) = Array.new(@rng.rand(1..count)) { statement(depth, in_loop) }
  def body(depth, in_loop) = statements(3, depth - 1, in_loop).join("\n")
  def index = "#{integer(1)} % cells.size - #{pick("0", "cells.size")}"

  def statement(depth, in_loop)
    simple = [
      -> { "#{pick(INTEGERS)} = #{integer(3)} #{pick("% 1009", "% -77", "& 255", "% 100_003")}" },
      -> { "#{pick(INTEGERS)} #{pick("+=", "-=", "^=")} #{pick("1", "2", "a % 3")}" },
      -> { "#{pick(NUMBERS)} = (#{number(3)}).clamp(-999, 999)" },
      -> { "#{INTEGERS.sample(2, random: @rng).join(", ")} = #{integer(1)} % 97, #{pick(INTEGERS)}" },
      -> { "cells[#{index}] #{pick("=", "+=")} #{integer(2)} % 501" }
    ]
    simple << -> { "#{pick("break", "next")} #{pick("if", "unless")} #{condition(1)}" } if in_loop
    depth.zero? ? pick(simple) : pick(simple, branches(depth, in_loop), loops(depth))
  end

  def branches(depth, in_loop)
    arm = -> { body(depth, in_loop) }
    [-> { "#{pick("if", "unless")} #{condition(2)}\n#{arm.call}\n#{pick("", -> { "else\n#{arm.call}" })}\nend" },
     -> { "case #{integer(1)} % 9\nwhen 0, 3\n#{arm.call}\nwhen 4..6\n#{arm.call}\nend" }]
  end

  def loops(depth)
    counted = lambda do
      head = pick("(#{integer(1)} % 5).times", "(#{integer(1)} % 4 - 2).upto(2)", "3.downto(#{integer(1)} % 4)",
                  "(-3...#{integer(1)} % 6).step(2)", "[1, #{pick(INTEGERS)}].each")
      @readable += [name = "n#{@names += 1}"]
      "#{head} do |#{name}|\n#{body(depth, true)}\nend".tap { @readable -= [name] }
    end
    limited = lambda do
      name = "w#{@names += 1}"
      "#{name} = 0\nwhile (#{name} += 1) < 4 && #{condition(1)}\n#{body(depth, true)}\nend"
    end
    [counted, limited]
  end

  def integer(depth)
    return pick(@readable, -> { @rng.rand(-9..9).to_s }, "cells[1]", "cells[-1]") if depth.zero?

    inner = -> { integer(@rng.rand(depth)) }
    text = pick(-> { "#{inner.call} #{pick("+", "-", "&", "|", "^")} #{inner.call}" },
                -> { "#{inner.call} % 30_011 * (#{inner.call} % -100_003)" },
                -> { "#{inner.call} #{pick("/", "%")} #{pick("4", "-3", -> { "(#{inner.call} | 1)" })}" },
                -> { "#{inner.call} % 4099 #{pick("<<", ">>")} #{inner.call} % 23 - 3" },
                -> { "#{condition(depth - 1)} ? #{inner.call} : #{inner.call}" },
                -> { "[#{inner.call}, #{inner.call}].#{pick("min", "max")}" },
                -> { "#{inner.call}.#{pick("abs", "clamp(-4, 40)", "succ")}" },
                -> { "#{pick(NUMBERS)}.#{pick("floor", "round", "to_i")}" },
                -> { "#{pick(INTEGERS)} = #{inner.call} % 53" }, -> { "cells[#{index}]" })
    "(#{text})"
  end

  def number(depth)
    return pick(NUMBERS, NUMBERS, @rng.rand(0.1..3.0).round(2).to_s, "(#{integer(0)} % 99)") if depth.zero?

    inner = -> { number(@rng.rand(depth)) }
    text = pick(-> { "#{inner.call} #{pick("+", "-", "*")} #{inner.call}" },
                -> { "#{inner.call} #{pick("/", "%")} (#{inner.call}.abs + 1)" },
                -> { "#{condition(depth - 1)} ? #{inner.call} : #{inner.call}" }, -> { "Math.sqrt(#{inner.call}.abs)" })
    "(#{text})"
  end

  def condition(depth)
    compared = [-> { "#{integer(depth)} #{pick(%w[< <= > >= == !=])} #{integer(0)}" }, -> { "#{integer(depth)}.odd?" },
                -> { "#{pick(INTEGERS)} #{pick(%w[< >= !=])} #{integer(0)}" }, -> { "#{number(depth)} < #{number(0)}" }]
    joined = -> { "#{pick("", "!")}#{condition(depth - 1)} #{pick("&&", "||")} #{condition(depth - 1)}" }
    "(#{depth.zero? ? pick(compared) : pick(compared, joined, joined)})"
  end
end
