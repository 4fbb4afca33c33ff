# Each method is one line, which names all that it calls: see check_samples.py.
require 'erb'
require 'json'
require 'optparse'

def leaf(n) = n * 3 + 1
def fib(n) = n < 2 ? leaf(n) : fib(n - 1) + fib(n - 2)
def sorted(n) = (1..n).sort_by { |i| -leaf(i) }
def thrower(n) = raise(ArgumentError, n.to_s)
def catcher(n) = (thrower(n) rescue leaf(n))
def page(n) = ERB.new('<% n.times do |i| %><%= i %><% end %>').result_with_hash(n: n)
def library(n) = JSON.parse(JSON.pretty_generate([page(n), OptionParser.new { _1.on('-a N') }.help]))
def work = [fib(15), sorted(300), 20.times { catcher(_1) }, library(30)]

50.times { work }
puts 'ready'
$stdout.flush
work while true
