package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A node takes 160 bytes and can be written in two, so the size of a file does not bound what it costs to parse.
// Every node needs a separator, such as a colon or a comma, and those are counted on their way to the parser.
const (
	// The documents of a file share maxDocumentSeparators for what each has beyond usualSeparators.
	usualSeparators       = 200
	maxDocumentSeparators = 200_000
	maxDirectives         = 100
	maxFileSeparators     = 1_000_000
	maxDepth              = 100
)

func tooDeep(line, column int) *Fault {
	return &Fault{Line: line, Column: column, Message: fmt.Sprintf("values are nested more than %d deep", maxDepth)}
}

// limitedReader is a reader that stops when it has passed on too many separators.
type limitedReader struct {
	text                                    []byte
	read, inDocument, inFile, excess, limit int
	fault                                   *Fault
}

func (m *limitedReader) Read(p []byte) (int, error) {
	if m.read == len(m.text) {
		return 0, io.EOF
	}
	n := copy(p, m.text[m.read:min(m.read+512, len(m.text))])
	for _, c := range p[:n] {
		switch c {
		case ',', ':', '-', '?', '[', '{', '#':
			m.inDocument++
			m.inFile++
		}
	}
	m.read += n
	switch {
	case m.inDocument+m.excess > maxDocumentSeparators:
		m.fault = &Fault{Message: fmt.Sprintf("large documents have more than %d values and separators; split the file", maxDocumentSeparators)}
	case m.inFile > m.limit:
		m.fault = &Fault{Message: fmt.Sprintf("the file has more than %d values and separators; split it", m.limit)}
	default:
		return n, nil
	}
	m.fault.Line = lineAt(m.text, m.read-1)
	return 0, m.fault
}

// Documents yields the documents of a file, one at a time so that only one is in memory, and stops after a fault.
// Aliases are replaced by what they name, so nodes may be shared. Merge keys are left to Merge.
func Documents(name string, text []byte) iter.Seq2[*yaml.Node, *Fault] {
	return parse(name, text, maxFileSeparators, newExpander(len(text)))
}

// AllDocuments is Documents for a caller that keeps them all, so the limit for one document holds for the whole file.
func AllDocuments(name string, text []byte) iter.Seq2[*yaml.Node, *Fault] {
	return parse(name, text, maxDocumentSeparators, newExpander(len(text)))
}

// TrustedDocuments is Documents for the operator's own YAML files, such as clouds.yaml, where aliases are not limited.
// The caller must look up the keys that it needs, with Get or Fields, and never walk the whole tree.
func TrustedDocuments(text []byte) iter.Seq2[*yaml.Node, *Fault] {
	return parse("", text, maxFileSeparators, &expander{anchors: map[*yaml.Node]extent{}, unlimited: true})
}

func parse(name string, text []byte, limit int, aliases *expander) iter.Seq2[*yaml.Node, *Fault] {
	return func(yield func(*yaml.Node, *Fault) bool) {
		source := &limitedReader{text: text, limit: limit}
		next := yamlDocuments(source)
		if strings.HasSuffix(strings.ToLower(name), ".json") {
			next = newJSONParser(source).document
		}
		if bytes.Count(text, []byte("%TAG")) > maxDirectives { // the parser compares each with all before it
			yield(nil, &Fault{Message: "YAML tags are not supported; remove the %TAG lines"})
			return
		}
		for {
			source.excess += max(source.inDocument-usualSeparators, 0)
			source.inDocument, source.inFile = 0, source.inFile+1
			root, fault := next()
			if source.fault != nil {
				fault = source.fault
			}
			if fault == nil && root != nil {
				root, _, fault = aliases.expand(root, 1, false)
			}
			if fault != nil {
				yield(nil, fault)
				return
			}
			if root == nil {
				return
			}
			if !IsNull(root) && !yield(root, nil) {
				return
			}
		}
	}
}

func yamlDocuments(source *limitedReader) func() (*yaml.Node, *Fault) {
	decoder := yaml.NewDecoder(source)
	return func() (root *yaml.Node, fault *Fault) {
		defer func() {
			// The library panics on a few odd arrangements of comments.
			if recover() != nil {
				root, fault = nil, &Fault{Message: "the file is not valid YAML"}
			}
		}()
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, syntaxFault(err, source.text)
		}
		return document.Content[0], nil
	}
}
