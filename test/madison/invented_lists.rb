# frozen_string_literal: true

require_relative "corpora"

# Two lists of the same made-up things, as two careless sources would write them, and ways to thin such lists out.
# Names come from WordNet. A few are common and most are rare, as real ones are.
class InventedLists
  # `truth` has the places of each pair that is one thing.
  Lists = Struct.new(:left, :right, :truth) do
    def f1(links) = 200.0 * (links.map { _1.first(2) } & truth).size / (links.size + truth.size)

    # Only this share of the things stay in both lists. Each of the others stays in one.
    def thinned(share, random)
      gone = [[], []]
      truth.group_by(&:first).each do |i, pairs|
        next if random.rand < share

        random.rand(2).zero? ? gone.first << i : gone.last.concat(pairs.map(&:last))
      end
      only(left.each_index.to_a - gone.first, right.each_index.to_a - gone.last)
    end

    def only(ours, theirs)
      places = [ours, theirs].map { _1.each_with_index.to_h }
      pairs = truth.map { |i, j| [places.first[i], places.last[j]] }.select(&:all?)
      Lists.new(ours.map { left[_1] }, theirs.map { right[_1] }, pairs)
    end
  end

  STREETS = { "street" => "st.", "avenue" => "ave.", "road" => "rd.", "boulevard" => "blvd." }.freeze
  KINDS = ["", "", "", "cafe", "grill", "restaurant", "bistro", "bar & grill", "kitchen"].freeze

  def self.words = @words ||= Corpora.texts(:lemmas).grep(/\A[a-z]{4,9}\z/).shuffle(random: Random.new(0))

  def initialize(random)
    @random = random
  end

  # A given name, a surname, a date of birth, an address and a town; some are mistyped, lost, replaced or swapped.
  def people(count)
    both(count) do
      fields = person
      copy = fields.dup
      @random.rand(0..4).times do
        at = @random.rand(copy.size)
        copy[at] = pick([typo(copy[at])] * 4, "", person[at])
      end
      copy[0, 2] = copy[0, 2].reverse if @random.rand < 0.1
      [fields, copy]
    end
  end

  # A name, an address and a town. Some share a building, and some are branches of one chain.
  def restaurants(count)
    earlier = []
    both(count) do
      name, number, street, sort, town = restaurant(earlier)
      kind = pick(KINDS)
      [[name, kind, number, street, sort, town],
       [pick([name] * 6, typo(name)), pick([kind] * 2, pick(KINDS)), number, street, STREETS[sort],
        pick([town] * 4, "")]]
    end
  end

  private

  def both(count, &)
    left, right = Array.new(count, &).transpose.map { |list| list.map { _1.reject(&:empty?).join(" ") } }
    Lists.new(left, right, Array.new(count) { [_1, _1] }).only([*0...count], [*0...count].shuffle(random: @random))
  end

  def pick(*choices) = choices.flatten.sample(random: @random)
  def word(first, count) = self.class.words[first + (count * (@random.rand**2.5)).floor]

  def person
    born = format("%<year>d-%<month>02d-%<day>02d", year: @random.rand(1930..2005), month: @random.rand(1..12),
                                                    day: @random.rand(1..28))
    [word(0, 2000), word(2000, 20_000), born, @random.rand(1..150).to_s, "#{word(22_000, 5000)} #{pick(STREETS.keys)}",
     word(27_000, 1500)]
  end

  def restaurant(earlier)
    own = [pick("#{word(2000, 20_000)}'s", "#{word(22_000, 5000)} #{word(0, 20_000)}"), @random.rand(1..3000).to_s,
           word(28_500, 200), pick(STREETS.keys), word(27_000, 6)]
    shared = pick([[0...0]] * 17, [1..4], [1..4], [0..0])
    other = earlier.sample(random: @random)
    own[shared] = other[shared] if other
    own.tap { earlier << _1 }
  end

  def typo(text)
    return text if text.size < 2

    at = @random.rand(text.size - 1)
    letter = text[at].match?(/\d/) ? @random.rand(10).to_s : (97 + @random.rand(26)).chr
    "#{text[0,
            at]}#{pick(text[at + 1], letter + text[at + 1], text[at + 1] + text[at],
                       letter + text[at, 2])}#{text[(at + 2)..]}"
  end
end
