import { type ComponentChildren, options, render as renderTree, type VNode } from 'preact';
import { visible } from '../../core/printable.js';

function spelledOut(children: ComponentChildren): ComponentChildren {
  if (typeof children === 'string') return visible(children);
  return Array.isArray(children) ? children.map(spelledOut) : children;
}

// Any name may come from a trace, and one mark in it can reverse the figures beside it. So no view has to remember this.
options.vnode = ({ type, props }: VNode): void => {
  if (typeof type === 'string' && props.children) props.children = spelledOut(props.children);
};

/** Preact's `render`, with control characters spelled out in the text of every element. */
export const render = renderTree;
