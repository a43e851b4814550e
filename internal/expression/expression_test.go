package expression_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/resource"
)

func evaluate(source string) (any, error) {
	names := expression.Data{"v": map[string]any{
		"n": int64(3), "text": "a\nb", "list": []any{"x", "y"}, "big": strings.Repeat("x", 100_000),
		"nodes": map[string]any{"c": int64(1), "a": int64(2), "b": int64(3), "80": int64(4)},
	}}
	budget := &resource.Budget{}
	compiled, fault := expression.NewCompiler(names.Names()).Compile(source, budget)
	if fault != nil {
		return nil, fault
	}
	return compiled.Evaluate(names, budget)
}

func TestExpressionsGiveTheirValues(t *testing.T) {
	for source, want := range map[string]any{
		"v.n + 1":                                int64(4),
		"v.n > 2.5 && has(v.list)":               true,
		"has(v.absent) || 'q' in v.nodes":        false,
		"v.?absent.orValue('other')":             "other",
		"v.?absent":                              nil,
		"v.nodes[80]":                            int64(4),
		"v.list.map(x, x + '!').join(' ')":       "x! y!",
		"v.list + ['z']":                         []any{"x", "y", "z"},
		"v.list.transformMapEntry(i, x, {x: i})": map[string]any{"x": int64(0), "y": int64(1)},
		"{'a': 1} == {'a': 1} && v.nodes == {'a': 2, 'b': 3, 'c': 1, '80': 4}": true,
		"type(v.n) == int":                             true,
		"lists.range(3).sortBy(i, -i)":                 []any{int64(2), int64(1), int64(0)},
		"'%s-%d'.format(['a', v.n])":                   "a-3",
		"base64.encode(bytes(v.text))":                 "YQpi",
		"base64.decode('YQpi')":                        "a\nb",
		"toJSON({'b': [1, true, null], 'a': '<\\n>'})": `{"a":"<\n>","b":[1,true,null]}`,
		"toYAML({'b': ['no', 1], 'a': v.text})":        "a: |-\n  a\n  b\nb:\n- \"no\"\n- 1",
		"indent(v.text, 2) + indent(1, v.text)":        "a\n  ba\n b",
		`shellQuote("it's $HOME")`:                     `'it'\''s $HOME'`,
		"cidrHost('10.0.1.0/24', 5)":                   "10.0.1.5",
		"cidrHost('10.0.1.9/23', -2)":                  "10.0.1.254",
		"cidrHost('fd00::/64', 17)":                    "fd00::11",
		"cidrSubnet('10.0.0.0/16', 8, 3)":              "10.0.3.0/24",
		"cidrSubnet('fd00::/48', 16, 255)":             "fd00:0:0:ff::/64",
	} {
		got, err := evaluate(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
}

func TestALoopOverAMappingGoesInTheOrderOfItsKeys(t *testing.T) {
	for source, want := range map[string]string{
		"v.nodes.map(k, k).join('')":                                    "80abc",
		"v.nodes.transformList(k, n, k + string(n)).join('')":           "804a2b3c1",
		"{'d': 1, 'b': 1, 'a': 1, 'e': 1, 'c': 1}.map(k, k).join('')":   "abcde",
		"v.nodes.transformMap(k, n, n).transformList(k, n, k).join('')": "80abc",
		"{10: 1, 9: 1, 100: 1}.map(k, string(k)).join(' ')":             "9 10 100",
		"'%s'.format([{'b': 1, 'a': 2, 'c': 3}])":                       "{a: 2, b: 1, c: 3}",
	} {
		for range 10 {
			got, err := evaluate(source)
			require.NoError(t, err, source)
			require.Equal(t, want, got, source)
		}
	}
}

func TestAFaultSaysWhereAndWhat(t *testing.T) {
	for source, want := range map[string]expression.Error{
		"1 + w":                           {Offset: 4, Message: `the name "w" is not known; did you mean "v"?`},
		"v.n + v.nodse":                   {Offset: 8, Message: `no entry "nodse"; did you mean "nodes"?`},
		"v.web-db":                        {Offset: 6, Message: "a name with a dash is written v['web-db']"},
		"true ? 1 : toJson(v)":            {Offset: 17, Message: `the function "toJson" is not known; did you mean "toJSON"?`},
		"v.text + v.n":                    {Offset: 7, Message: "wrong type"},
		"v.n +":                           {Offset: 5, Message: "not valid CEL: it ends too early"},
		" ":                               {Message: "the expression is empty"},
		"timestamp(0)":                    {Offset: 9, Message: `the function "timestamp" is not known`},
		"google.protobuf.Timestamp{}":     {Offset: 25, Message: "there are no message types"},
		`b'\xff'`:                         {Message: "the result is not text"},
		"1.0 / 0.0":                       {Message: "not a finite number"},
		"cidrHost('10.0.0.0/24', 256)":    {Offset: 8, Message: "10.0.0.0/24 has no address number 256"},
		"cidrHost('10.0.0.0', 1)":         {Offset: 8, Message: "not an address range"},
		"cidrSubnet('10.0.0.0/24', 9, 0)": {Offset: 10, Message: "cannot get 9 more bits"},
		"cidrSubnet('10.0.0.0/24', 1, 2)": {Offset: 10, Message: "has no range number 2"},
		"shellQuote(v.list)":              {Offset: 10, Message: "a list, where a text is needed"},
	} {
		_, err := evaluate(source)
		var fault *expression.Error
		require.ErrorAs(t, err, &fault, source)
		assert.Contains(t, fault.Message, want.Message, source)
		assert.Equal(t, want.Offset, fault.Offset, source)
	}
}

// costly holds expressions that would take minutes or gigabytes, each in another way.
func costly() map[string]string {
	return map[string]string{
		"loops":       "lists.range(1000).all(a, lists.range(1000).all(b, lists.range(1000).all(c, true)))",
		"range":       "lists.range(900000).map(i, lists.range(900000))",
		"replace":     "v.big.replace('', v.big)",
		"join":        "lists.range(20000).map(i, '').join(v.big)",
		"split":       "lists.range(1000).map(i, v.big.split(''))",
		"indent":      "indent(v.text, 9000000000)",
		"doubling":    "[v.big]" + strings.Repeat(".map(x, x + x)", 40),
		"sharing":     "[1]" + strings.Repeat(".map(x, [x, x])", 30),
		"mappings":    "[1]" + strings.Repeat(".map(x, {'a': x, 'b': x})", 30),
		"distinct":    "lists.range(50000).distinct()",
		"regex":       "lists.range(9000).all(i, !v.big.matches('(x{1,30}){1,15}y'))",
		"regex alone": `lists.range(9000).all(i, !''.matches('\\pL{400}y' + string(i)))`,
		"search":      "lists.range(900).all(i, v.big.indexOf(v.big.substring(50000) + 'y') < 0)",
		"keys":        "lists.range(40000).all(i, {v.big: 1}[v.big] == 1)",
		"yaml":        "lists.range(40000).all(i, [toYAML(v.nodes), true][1])",
		"json":        "lists.range(40000).all(i, [toJSON(v), true][1])",
		"absorbed":    "lists.range(900000).map(i, lists.range(900000)) == [] || true",
		"long":        strings.Repeat("1 + ", 600) + "1",
		"deep":        strings.Repeat("[", 500) + strings.Repeat("]", 500),
	}
}

func TestACostlyExpressionIsRefusedBeforeItTakesMemory(t *testing.T) {
	for name, source := range costly() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := evaluate(source)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, "limit", name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(150<<20), name)
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, source := range costly() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := evaluate(source)
				require.Error(b, err)
			}
		})
	}
}

func TestSplitFindsTheEndOfEachExpression(t *testing.T) {
	for text, want := range map[string][]string{
		"":                          nil,
		"${HOME} {{ v }} $ {{ x }}": {"${HOME} {{ v }} $ {{ x }}"},
		"a${{ x }}b${{y}}":          {"a", "< x >", "b", "<y>"},
		"${{ '}}' }}}":              {"< '}}' >", "}"},
		"${{ '${{' }} x }}":         {"< '${{' >", " x }}"},
		"${{{'a': {'b': 1}}}}":      {"<{'a': {'b': 1}}>"},
		`${{ "\"}}" + r'\' }}`:      {`< "\"}}" + r'\' >`},
		"${{ '''it's }}''' }}":      {"< '''it's }}''' >"},
		"$${{ x }}":                 {"$", "< x >"},
	} {
		spans, fault := expression.Split(text)
		require.Nil(t, fault, text)
		var got []string
		for _, span := range spans {
			if span.IsExpression {
				span.Text = "<" + span.Text + ">"
			}
			got = append(got, span.Text)
		}
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"ab${{ x", "ab${{ x }", "ab${{ 'x }}", "ab${{ { }}"} {
		_, fault := expression.Split(text)
		require.NotNil(t, fault, text)
		assert.Equal(t, 2, fault.Offset, text)
	}
}

// FuzzSplit checks that splitting loses and invents nothing, and that any text can be escaped.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"", "a${{ x }}b", "${{ '}}' }}", "${{ {'a': {}} }}", `${{ r'\' + """}}""" }}`, "${{", "$${{{{}}}}}", "é${{ 'é\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spans, fault := expression.Split(text)
		if fault != nil {
			require.True(t, strings.HasPrefix(text[fault.Offset:], expression.Open))
		} else {
			require.Equal(t, text, rejoin(t, text, spans, func(source string) string { return expression.Open + source + expression.Close }))
		}

		escaped := strings.ReplaceAll(text, "${{", "${{ '${{' }}")
		spans, fault = expression.Split(escaped)
		require.Nil(t, fault)
		require.Equal(t, text, rejoin(t, escaped, spans, func(source string) string { return strings.Trim(source, " '") }))
	})
}

func rejoin(t *testing.T, text string, spans []expression.Span, evaluate func(source string) string) string {
	var out strings.Builder
	for _, span := range spans {
		require.True(t, strings.HasPrefix(text[span.Offset:], span.Text))
		if span.IsExpression {
			out.WriteString(evaluate(span.Text))
		} else {
			require.NotContains(t, span.Text, expression.Open)
			out.WriteString(span.Text)
		}
	}
	return out.String()
}

// FuzzEvaluate checks that no expression panics, and that each gives the same result twice.
func FuzzEvaluate(f *testing.F) {
	for _, seed := range []string{
		"v.nodes.map(k, k + string(v.nodes[k]))", "toYAML(v.list)", "v.?x.orValue([1])[0]", "indent(v.text, -1)", "cidrHost('::/0', -1)",
		"v.list.transformMap(i, x, {x: [i]})", "'%s'.format([v.nodes])", "v.nodes == v.list ? size(v) : lists.range(v.n).sort()",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		first, firstErr := evaluate(source)
		second, secondErr := evaluate(source)
		require.Equal(t, firstErr == nil, secondErr == nil)
		require.Equal(t, first, second)
	})
}
