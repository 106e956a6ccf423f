#!/bin/bash
# Completion for trace2prof. Commands, options and formats come from its --help.

# Prints the first column of the indented lines.
_trace2prof_names() {
	sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p'
}

# Prints each option, and the name of its value if it takes one.
_trace2prof_options() {
	sed -nE 's/^  (-\w), (--[a-z-]+)=?(\S*).*/\1 \3\n\2 \3/p; s/^  (--[a-z-]+)=?(\S*).*/\1 \2/p'
}

# Usage: _trace2prof_offer COMPGEN_OPTION... WORD
_trace2prof_offer() {
	[[ $1 == -[dfc] ]] && compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "${@:1:$#-1}" -- "${!#}")
}

# Usage: _trace2prof_value HELP VALUE_NAME WORD
_trace2prof_value() {
	case $2 in
	FORMAT) _trace2prof_offer -W "$(sed -n '/^Formats:/,$p' <<<"$1" | _trace2prof_names)" "$3" ;;
	ENGINE) _trace2prof_offer -W "auto native reference" "$3" ;;
	SOURCE) _trace2prof_offer -W "coresight intel-pt branches spe timer" "$3" ;;
	COST) _trace2prof_offer -W "instructions cycles time elapsed" "$3" ;;
	DIR) _trace2prof_offer -d "$3" ;;
	OUT | FILE | ELF | INPUT) _trace2prof_offer -f "$3" ;;
	esac
}

_trace2prof() {
	local tool=${1/#\~/$HOME} word=$2 option=$3 command=${COMP_WORDS[1]} help options value
	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_trace2prof_offer -W "$("$tool" --help | _trace2prof_names) --help --version" "$word"
		return
	fi

	if [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]]; then
		if [[ $command == record && $option == -- ]]; then
			_trace2prof_offer -c "$word"
		else
			_trace2prof_offer -f "$word"
		fi
		return
	fi

	# The shell makes three words of --format=llvm.
	[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
	help=$("$tool" "$command" --help 2>/dev/null)
	options=$(_trace2prof_options <<<"$help")
	value=$(awk -v option="$option" '$1 == option { print $2 }' <<<"$options")
	if [[ $value ]]; then
		_trace2prof_value "$help" "$value" "$word"
	elif [[ $word == -* ]]; then
		_trace2prof_offer -W "$(cut -d' ' -f1 <<<"$options")" "$word"
	elif [[ $command == record ]]; then
		_trace2prof_offer -c "$word"
	else
		_trace2prof_offer -f "$word"
	fi
}

complete -F _trace2prof trace2prof
